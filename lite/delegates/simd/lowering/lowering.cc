#include "lite/delegates/simd/lowering/lowering.h"

#include <algorithm>

#include "lite/delegates/simd/layers/packing.h"
#include "lite/delegates/simd/lowering/rules.h"

namespace oarlock::simd {
namespace {

ir::ValueId OtherOperand(const ir::Node& node, ir::ValueId value) {
  return node.Input("X") == value ? node.Input("Y") : node.Input("X");
}

}  // namespace

Lowering::Lowering(ir::Graph& graph, std::vector<bool> claimed)
    : graph_(graph),
      uses_(graph),
      claimed_(std::move(claimed)),
      absorbed_(graph.nodes.size()),
      forms_(graph.values.size()) {}

bool Lowering::Begin(int node) {
  if (!IsOpen(node)) return false;
  absorbed_[node] = true;
  replaced_ = {node};
  return true;
}

ImageFacts Lowering::FactsOf(ir::ValueId value) const {
  ImageFacts facts = forms_[value].facts;
  if (facts.batch == ir::kNoValue) facts.batch = value;
  return facts;
}

ir::ValueId Lowering::AddImageValue(std::string name) {
  const ir::ValueId image = graph_.AddValue(std::move(name));
  graph_.values[image].channels_last = true;
  return image;
}

ir::ValueId Lowering::NewImage(ir::ValueId value, ImageFacts facts) {
  forms_[value] = {
      .image = AddImageValue(graph_.values[value].name), .has_plain = false, .facts = facts};
  return forms_[value].image;
}

ir::ValueId Lowering::Plain(ir::ValueId value) {
  if (!IsOnlyImage(value)) return value;
  forms_[value].has_plain = true;
  AddHelperStep(
      graph_.MakeNode("simd.channels_first", {{"X", forms_[value].image}}, {{"Out", value}}),
      MakeTranspose({0, 3, 1, 2}));
  return value;
}

ir::ValueId Lowering::ShapeOf(ir::ValueId value) {
  if (!IsOnlyImage(value)) return value;
  const ir::ValueId view = graph_.AddValue("");
  AddHelperStep(graph_.MakeNode("simd.shape_view", {{"X", forms_[value].image}}, {{"Out", view}}),
                MakeShapeView());
  return view;
}

ir::ValueId Lowering::ConstantImage(ir::ValueId value, int64_t axis) {
  const ConstantPtr planes = graph_.values[value].constant;
  const Shape shape = planes->shape().rank() == 4
                          ? planes->shape()
                          : ops::BroadcastShapes({1, 1, 1, 1}, planes->shape(), axis).y;
  const ir::ValueId image = AddImageValue(graph_.values[value].name);
  graph_.values[image].constant =
      Constant::Lazy(DataType::kFloat32, ChannelsLast(shape), [=](void* out) {
        const Buffer floats = ReadFloats(*planes);
        const int64_t pixels = shape[2] * shape[3];
        for (int64_t at = 0; at < shape.size(); at += shape[1] * pixels) {
          Transpose(floats.data<float>() + at, pixels, static_cast<float*>(out) + at, shape[1],
                    shape[1], pixels);
        }
      });
  return image;
}

ir::ValueId Lowering::Image(ir::ValueId value, int64_t axis) {
  if (HasImage(value)) return forms_[value].image;
  const bool whole = axis == kWholeImage || graph_.TypeOf(value).rank == 4;
  if (graph_.ConstantOf(value) != nullptr && graph_.TypeOf(value).IsFloat() &&
      (!whole || graph_.TypeOf(value).rank == 4)) {
    return ConstantImage(value, axis);
  }
  DraftLink& link = drafts_.emplace_back().links.emplace_back();
  link.link.layer = MakeFromPlanes(value, whole ? kWholeImage : axis);
  link.reads = {value};
  link.out = AddImageValue(whole ? graph_.values[value].name : "");
  if (whole) {
    forms_[value].image = link.out;
    forms_[value].chain = static_cast<int>(drafts_.size() - 1);
  }
  return link.out;
}

const ir::Node* Lowering::Absorbable(ir::ValueId value) const {
  const int user = uses_.SoleUser(value);
  return IsOpen(user) ? &graph_.nodes[user] : nullptr;
}

ir::ValueId Lowering::Absorb(const ir::Node& node) {
  replaced_.push_back(static_cast<int>(&node - graph_.nodes.data()));
  absorbed_[replaced_.back()] = true;
  return node.outputs[0].value;
}

ir::ValueId Lowering::AbsorbMaps(ir::ValueId value, Tail& tail) {
  while (true) {
    const ir::Node* next = Absorbable(value);
    const auto unary = next != nullptr ? AsUnary({graph_, *next}, value) : std::nullopt;
    if (unary) {
      tail.Append(*unary);
      value = Absorb(*next);
    } else if (const ir::ValueId gated = AbsorbSelfGate(value, tail); gated != value) {
      value = gated;
    } else {
      return value;
    }
  }
}

// Finds x * f(x), as models write swish and hard_swish when they lack the op.
ir::ValueId Lowering::AbsorbSelfGate(ir::ValueId value, Tail& tail) {
  const std::vector<int>& users = uses_.users[value];
  if (users.size() != 2 || uses_.is_output[value] || !IsOpen(users[0]) || !IsOpen(users[1]))
    return value;
  const ir::Node& product = graph_.nodes[users[1]];
  if (!product.Is("elementwise_mul")) return value;
  Tail gate;
  std::vector<const ir::Node*> path;
  const ir::Node* next = &graph_.nodes[users[0]];
  for (ir::ValueId at = value; next != &product; next = Absorbable(at)) {
    const auto unary = next != nullptr ? AsUnary({graph_, *next}, at) : std::nullopt;
    if (!unary) return value;
    gate.Append(*unary);
    path.push_back(next);
    at = next->outputs[0].value;
  }
  if (!tail.TryAppendGated(gate)) return value;
  for (const ir::Node* node : path) Absorb(*node);
  return Absorb(product);
}

ir::ValueId Lowering::AbsorbResidual(ir::ValueId value, Tail& tail, NewLayers& layers) {
  const ir::Node* add = Absorbable(value);
  if (add == nullptr || !add->Is("elementwise_add") || layers.facts.is_pixel) return value;
  const ir::ValueId other = OtherOperand(*add, value);
  // If the other operand is still to be made, its own step will absorb the sum.
  if (!graph_.TypeOf(other).IsFloatImage() || IsOpen(uses_.producer[other])) return value;
  tail.AppendResidual(layers.reads.emplace_back(Image(other)));
  if (layers.facts.channels == 1) layers.facts.channels = 0;
  if (layers.facts.batch != FactsOf(other).batch) layers.facts.batch = ir::kNoValue;
  return AbsorbMaps(Absorb(*add), tail);
}

void Lowering::AddHelperStep(ir::Node node, KernelPtr kernel) {
  runtime::Step& step = drafts_.emplace_back().step.emplace();
  step.node = std::move(node);
  step.kernel = std::move(kernel);
}

void Lowering::AddStep(ir::Node node, KernelPtr kernel) {
  AddHelperStep(std::move(node), std::move(kernel));
  drafts_.back().step->replaces = std::exchange(replaced_, {});
}

// The layers that make the image of `value` for the step at hand alone.
Draft* Lowering::SoleChain(ir::ValueId value) {
  const Forms& forms = forms_[value];
  const std::vector<int>& users = uses_.users[value];
  if (forms.chain < 0 || drafts_[forms.chain].mean != ir::kNoValue || uses_.is_output[value] ||
      users.size() > forms.excused_users + replaced_.size()) {
    return nullptr;
  }
  const size_t own = std::ranges::count_if(
      users, [&](int user) { return std::ranges::count(replaced_, user) > 0; });
  return own + forms.excused_users == users.size() ? &drafts_[forms.chain] : nullptr;
}

// A draft to which layers that read `input` can be added.
Draft Lowering::ContinueFrom(ir::ValueId input) {
  Draft draft;
  if (input == ir::kNoValue) return draft;
  draft.input = Image(input);
  if (Draft* before = SoleChain(input)) draft = std::exchange(*before, {});
  draft.resized.reset();
  return draft;
}

void Lowering::AddLayers(NewLayers layers, ir::ValueId result, Tail tail) {
  Draft draft = ContinueFrom(layers.input);
  result = AbsorbResidual(AbsorbMaps(result, tail), tail, layers);
  for (const LayerPtr& layer : layers.layers) {
    DraftLink& link = draft.links.emplace_back();
    link.link.layer = layer;
    link.out = layer == layers.layers.back() ? NewImage(result, layers.facts) : AddImageValue("");
  }
  DraftLink& last = draft.links.back();
  last.link.tail = std::move(tail);
  last.reads = std::move(layers.reads);
  last.replaces = std::exchange(replaced_, {});
  forms_[result].chain = static_cast<int>(drafts_.size());
  drafts_.push_back(std::move(draft));
}

ir::ValueId Lowering::AddUnnamedLayer(LayerPtr layer, ir::ValueId input) {
  Draft draft = ContinueFrom(input);
  DraftLink& link = draft.links.emplace_back();
  link.link.layer = std::move(layer);
  link.out = AddImageValue("");
  link.replaces = std::exchange(replaced_, {});
  return drafts_.emplace_back(std::move(draft)).links.back().out;
}

ir::ValueId Lowering::AddMean(ir::ValueId input, ir::ValueId result) {
  const ir::ValueId image = Image(input);
  ImageFacts facts = FactsOf(input);
  facts.is_pixel = true;
  const ir::ValueId mean = result != ir::kNoValue ? NewImage(result, facts) : AddImageValue("");
  int chain = forms_[input].chain;
  if (chain < 0 || drafts_[chain].mean != ir::kNoValue) {
    chain = static_cast<int>(drafts_.size());
    drafts_.emplace_back().input = image;
  } else if (const Link& last = drafts_[chain].links.back().link;
             last.layer->IsLinearByPixel() && last.tail.empty() && last.layer->growth() > 1) {
    AddMeanBeforeLastLink(input, mean);
    if (result != ir::kNoValue) forms_[result].chain = forms_[input].chain - 1;
    return mean;
  }
  drafts_[chain].mean = mean;
  drafts_[chain].mean_replaces = std::exchange(replaced_, {});
  return mean;
}

// Averages the smaller image before the last layer, and applies that layer to the result. The large
// image can then wait until its gate is known, and is written once instead of twice.
void Lowering::AddMeanBeforeLastLink(ir::ValueId input, ir::ValueId mean) {
  Draft& before = drafts_[forms_[input].chain];
  Draft large;
  large.links.push_back(std::move(before.links.back()));
  before.links.pop_back();
  large.input = before.links.empty() ? before.input : before.links.back().out;
  before.mean = AddImageValue("");

  Draft pixel;
  pixel.input = before.mean;
  DraftLink& link = pixel.links.emplace_back();
  link.link = large.links[0].link;
  link.out = mean;
  link.replaces = std::exchange(replaced_, {});
  drafts_.push_back(std::move(pixel));

  forms_[input].chain = static_cast<int>(drafts_.size());
  ++forms_[input].excused_users;
  drafts_.push_back(std::move(large));
}

void Lowering::OfferForJoin(ir::ValueId value, JoinedImage image) {
  if (forms_[value].chain >= 0) drafts_[forms_[value].chain].resized = std::move(image);
}

JoinedImage Lowering::TakeForJoin(ir::ValueId value, std::vector<ir::ValueId>& reads) {
  Draft* resize = uses_.SoleUser(value) >= 0 ? SoleChain(value) : nullptr;
  if (resize == nullptr || !resize->resized) return {reads.emplace_back(Image(value))};
  Draft taken = std::exchange(*resize, {});
  const DraftLink& link = taken.links[0];
  reads.insert(reads.end(), link.reads.begin(), link.reads.end());
  replaced_.insert(replaced_.end(), link.replaces.begin(), link.replaces.end());
  return *std::move(taken.resized);
}

std::vector<runtime::Step> Lowering::Finish() {
  for (ir::ValueId value = 0; value < std::ssize(forms_); ++value) {
    const auto foreign = [&](int user) { return !claimed_[user]; };
    if (uses_.is_output[value] || std::ranges::any_of(uses_.users[value], foreign)) Plain(value);
  }
  std::vector<runtime::Step> steps;
  for (Draft& draft : drafts_) AppendSteps(std::move(draft), graph_, steps);
  return steps;
}

}  // namespace oarlock::simd
