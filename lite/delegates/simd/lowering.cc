#include "lite/delegates/simd/lowering.h"

#include <algorithm>

#include "lite/delegates/simd/packing.h"
#include "lite/delegates/simd/rules.h"

namespace oarlock::simd {
namespace {

// The layers of a chain take turns, so their weights and rows should share the second cache.
bool PaysToChain(std::span<const Link> links, std::span<const LayerPtr> more) {
  constexpr int64_t kMostWeights = 24 * 1024;
  constexpr int kMostConvolutions = 4;
  if (links.size() + more.size() > kMostLinks || more[0]->ReadsWholeTensors()) return false;
  int64_t weights = 0;
  int64_t largest = 0;
  int convolutions = 0;
  const auto count = [&](const Layer& layer) {
    weights += layer.weight_count();
    largest = std::max(largest, layer.weight_count());
    convolutions += layer.weight_count() > 0 ? 1 : 0;
  };
  for (const Link& link : links) count(*link.layer);
  for (const LayerPtr& layer : more) count(*layer);
  // One set of weights may be of any size: it has to be fetched for each band in any case.
  return weights - largest <= kMostWeights && convolutions <= kMostConvolutions;
}

ir::ValueId OtherOperand(const ir::Node& node, ir::ValueId value) {
  return node.Input("X") == value ? node.Input("Y") : node.Input("X");
}

}  // namespace

Lowering::Lowering(ir::Graph& graph, const runtime::StaticTypes& types, std::vector<bool> claimed)
    : graph_(graph),
      types_(types),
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
  Draft& draft = drafts_.emplace_back();
  draft.step.node =
      graph_.MakeNode("simd.channels_first", {{"X", forms_[value].image}}, {{"Out", value}});
  draft.step.kernel = MakeTranspose({0, 3, 1, 2});
  return value;
}

ir::ValueId Lowering::ShapeOf(ir::ValueId value) {
  if (!IsOnlyImage(value)) return value;
  const ir::ValueId view = graph_.AddValue("");
  Draft& draft = drafts_.emplace_back();
  draft.step.node =
      graph_.MakeNode("simd.shape_view", {{"X", forms_[value].image}}, {{"Out", view}});
  draft.step.kernel = MakeShapeView();
  return view;
}

ir::ValueId Lowering::ConstantImage(ir::ValueId value, int64_t axis) {
  const ir::ConstantPtr planes = graph_.values[value].constant;
  const Shape shape = planes->shape().rank() == 4
                          ? planes->shape()
                          : ops::BroadcastShapes({1, 1, 1, 1}, planes->shape(), axis).y;
  const ir::ValueId image = AddImageValue(graph_.values[value].name);
  graph_.values[image].constant =
      ir::Constant::Lazy(DataType::kFloat32, ChannelsLast(shape), [=](void* out) {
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
  const bool whole = axis == kWholeImage || types_[value].rank == 4;
  if (graph_.ConstantOf(value) != nullptr && types_[value].IsFloat() &&
      (!whole || types_[value].rank == 4)) {
    return ConstantImage(value, axis);
  }
  Draft& draft = drafts_.emplace_back();
  draft.is_chain = true;
  draft.reads = {value};
  draft.links.push_back({MakeFromPlanes(value, whole ? kWholeImage : axis)});
  draft.out = AddImageValue(whole ? graph_.values[value].name : "");
  if (!replaced_.empty()) draft.step.node.origin = graph_.nodes[replaced_[0]].origin;
  if (whole) {
    forms_[value].image = draft.out;
    forms_[value].chain = static_cast<int>(drafts_.size() - 1);
  }
  return draft.out;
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
    const auto unary = next != nullptr ? AsUnary({graph_, types_, *next}, value) : std::nullopt;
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
    const auto unary = next != nullptr ? AsUnary({graph_, types_, *next}, at) : std::nullopt;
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
  if (!types_[other].IsFloatImage() || IsOpen(uses_.producer[other])) return value;
  tail.AppendResidual(layers.reads.emplace_back(Image(other)));
  if (layers.facts.channels == 1) layers.facts.channels = 0;
  if (layers.facts.batch != FactsOf(other).batch) layers.facts.batch = ir::kNoValue;
  return AbsorbMaps(Absorb(*add), tail);
}

void Lowering::Push(Draft draft) {
  draft.step.replaces.insert(draft.step.replaces.end(), replaced_.begin(), replaced_.end());
  replaced_.clear();
  drafts_.push_back(std::move(draft));
}

void Lowering::AddStep(ir::Node node, KernelPtr kernel) {
  Draft draft;
  draft.step.node = std::move(node);
  draft.step.kernel = std::move(kernel);
  Push(std::move(draft));
}

// The chain that makes the image of `value` for the node at hand alone.
Lowering::Draft* Lowering::SoleChain(ir::ValueId value) {
  const int chain = forms_[value].chain;
  return chain >= 0 && uses_.SoleUser(value) >= 0 && drafts_[chain].mean == ir::kNoValue
             ? &drafts_[chain]
             : nullptr;
}

void Lowering::AddLayers(NewLayers layers, ir::ValueId result, Tail tail) {
  Draft draft;
  draft.is_chain = true;
  if (layers.input != ir::kNoValue) {
    draft.input = Image(layers.input);
    if (Draft* before = SoleChain(layers.input);
        before != nullptr && PaysToChain(before->links, layers.layers)) {
      draft = std::exchange(*before, {.moved = true});
      draft.resized.reset();
    }
  }
  result = AbsorbResidual(AbsorbMaps(result, tail), tail, layers);
  for (LayerPtr& layer : layers.layers) draft.links.push_back({std::move(layer)});
  draft.links.back().tail = std::move(tail);
  draft.reads.insert(draft.reads.end(), layers.reads.begin(), layers.reads.end());
  draft.out = NewImage(result, layers.facts);
  forms_[result].chain = static_cast<int>(drafts_.size());
  Push(std::move(draft));
}

ir::ValueId Lowering::AddMean(ir::ValueId input, ir::ValueId result) {
  const ir::ValueId image = Image(input);
  ImageFacts facts = FactsOf(input);
  facts.is_pixel = true;
  const ir::ValueId mean = result != ir::kNoValue ? NewImage(result, facts) : AddImageValue("");
  const int chain = forms_[input].chain;
  if (chain < 0 || drafts_[chain].mean != ir::kNoValue) {
    Push({.is_chain = true, .input = image, .mean = mean});
  } else {
    drafts_[chain].mean = mean;
    std::ranges::copy(std::exchange(replaced_, {}),
                      std::back_inserter(drafts_[chain].step.replaces));
  }
  return mean;
}

void Lowering::OfferForJoin(ir::ValueId value, JoinedImage image) {
  if (forms_[value].chain >= 0) drafts_[forms_[value].chain].resized = std::move(image);
}

JoinedImage Lowering::TakeForJoin(ir::ValueId value, std::vector<ir::ValueId>& reads) {
  Draft* resize = SoleChain(value);
  if (resize == nullptr || !resize->resized) return {reads.emplace_back(Image(value))};
  Draft taken = std::exchange(*resize, {.moved = true});
  reads.insert(reads.end(), taken.reads.begin(), taken.reads.end());
  replaced_.insert(replaced_.end(), taken.step.replaces.begin(), taken.step.replaces.end());
  return *std::move(taken.resized);
}

void Lowering::Seal(Draft& draft) const {
  runtime::Step& step = draft.step;
  std::ranges::sort(step.replaces);
  const ir::Origin origin =
      step.replaces.empty() ? step.node.origin : graph_.nodes[step.replaces[0]].origin;
  if (draft.is_chain) {
    std::string type;
    for (const Link& link : draft.links) type.append("+").append(link.layer->name());
    if (draft.mean != ir::kNoValue) type += "+mean";
    step.node = graph_.MakeNode("simd." + type.substr(1), {{"X", draft.input}},
                                {{"Out", draft.out}, {"Mean", draft.mean}});
    for (const ir::ValueId read : draft.reads)
      step.node.inputs.push_back({graph_.context->Str("With"), read});
    step.kernel = MakeChain(draft.input, std::move(draft.links));
  }
  step.node.origin = origin;
}

std::vector<runtime::Step> Lowering::Finish() {
  for (ir::ValueId value = 0; value < std::ssize(forms_); ++value) {
    const auto foreign = [&](int user) { return !claimed_[user]; };
    if (uses_.is_output[value] || std::ranges::any_of(uses_.users[value], foreign)) Plain(value);
  }
  std::vector<runtime::Step> steps;
  for (Draft& draft : drafts_) {
    if (draft.moved) continue;
    Seal(draft);
    steps.push_back(std::move(draft.step));
  }
  return steps;
}

}  // namespace oarlock::simd
