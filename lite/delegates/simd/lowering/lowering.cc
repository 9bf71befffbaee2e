#include "lite/delegates/simd/lowering/lowering.h"

#include <algorithm>

#include "lite/delegates/simd/lowering/rules.h"

namespace oarlock::simd {
namespace {

ir::ValueId OtherOperand(const ir::Node& node, ir::ValueId value) {
  return node.Input("X") == value ? node.Input("Y") : node.Input("X");
}

}  // namespace

Lowering::Lowering(ir::Graph& graph, std::span<const runtime::Partition> partitions,
                   const Settings& settings, SharedWeights& shared_weights)
    : graph_(graph),
      shared_weights_(shared_weights),
      settings_(settings),
      nodes_(graph, partitions),
      layouts_(graph,
               [this](ir::ValueId image, ir::ValueId plain) {
                 AddHelperStep(StepNode("channels_first", {image}, plain),
                               MakeCopy(Source(image, /*is_image=*/true)));
               }),
      images_(graph.values.size()),
      views_(graph.values.size()),
      postponed_terms_(graph.values.size()),
      is_counted_(graph.nodes.size()) {}

ImageFacts Lowering::FactsOf(ir::ValueId value) const {
  ImageFacts facts = images_[value].facts;
  if (facts.batch == ir::kNoValue) facts.batch = value;
  return facts;
}

ir::ValueId Lowering::NewImage(ir::ValueId value, ImageFacts facts) {
  images_[value] = {.facts = facts};
  const ir::ValueId image = layouts_.AddImageResult(value);
  // Levels are stored in a form that only the layers know, so no tool may take them for the value.
  if (graph_.TypeOf(value).dtype == DataType::kInt8) graph_.values[image].name.clear();
  return image;
}

ir::ValueId Lowering::Image(ir::ValueId value, int64_t axis) {
  if (layouts_.ImageOf(value) != ir::kNoValue) return layouts_.ImageOf(value);
  const bool whole = axis == kWholeImage || graph_.TypeOf(value).rank == 4;
  if (views_[value] && whole) {
    const ir::ValueId image = layouts_.AddImageCopy(value);
    StoreView(*views_[value], /*as_image=*/true, image);
    return image;
  }
  Plain(value);
  if (graph_.ConstantOf(value) != nullptr && graph_.TypeOf(value).IsFloat() &&
      (!whole || graph_.TypeOf(value).rank == 4)) {
    return layouts_.AddConstantImage(value, axis);
  }
  PendingLayer& entry = pending_.emplace_back().layers.emplace_back();
  entry.fused.layer = MakeToChannelsLast(value, whole ? kWholeImage : axis);
  entry.reads = {value};
  entry.out = whole ? layouts_.AddImageCopy(value) : layouts_.AddUnnamedImage();
  if (whole) images_[value].chain = static_cast<int>(pending_.size() - 1);
  return entry.out;
}

ir::ValueId Lowering::FusePostOps(ir::ValueId value, PostOpList& post_ops) {
  while (true) {
    const ir::Node* next = Fusable(value);
    const auto unary = next != nullptr ? AsUnary({graph_, *next}, value) : std::nullopt;
    if (unary) {
      post_ops.Append(*unary);
      value = Fuse(*next);
    } else if (const ir::ValueId gated = FuseSelfGate(value, post_ops); gated != value) {
      value = gated;
    } else {
      return value;
    }
  }
}

// Finds x * f(x), as models write swish and hard_swish when they lack the op.
ir::ValueId Lowering::FuseSelfGate(ir::ValueId value, PostOpList& post_ops) {
  const std::vector<int>& users = nodes_.uses().users[value];
  if (users.size() != 2 || nodes_.uses().is_output[value] || !nodes_.IsWaiting(users[0]) ||
      !nodes_.IsWaiting(users[1]))
    return value;
  const ir::Node& product = graph_.nodes[users[1]];
  if (!product.Is("elementwise_mul")) return value;
  PostOpList gate;
  std::vector<const ir::Node*> path;
  const ir::Node* next = &graph_.nodes[users[0]];
  for (ir::ValueId at = value; next != &product; next = Fusable(at)) {
    const auto unary = next != nullptr ? AsUnary({graph_, *next}, at) : std::nullopt;
    if (!unary) return value;
    gate.Append(*unary);
    path.push_back(next);
    at = next->outputs[0].value;
  }
  if (!post_ops.TryAppendGated(gate)) return value;
  for (const ir::Node* node : path) Fuse(*node);
  return Fuse(product);
}

ir::ValueId Lowering::FuseResidual(ir::ValueId value, PostOpList& post_ops, NewLayers& layers) {
  const ir::Node* add = Fusable(value);
  if (add == nullptr || !add->Is("elementwise_add") || layers.facts.is_pixel) return value;
  ir::ValueId other = OtherOperand(*add, value);
  if (!graph_.TypeOf(other).IsFloatImage() || FindQuantization(add, value, layers.facts.channels))
    return value;
  if (nodes_.IsWaiting(nodes_.uses().producer[other])) {
    other = FuseResidualLevels(other, post_ops, layers);
    // If the other operand is still to be made, its own step will fuse the sum.
    if (other == ir::kNoValue) return value;
  } else {
    post_ops.AppendResidual(layers.reads.emplace_back(Image(other)));
  }
  if (layers.facts.channels == 1) layers.facts.channels = 0;
  if (layers.facts.batch != FactsOf(other).batch) layers.facts.batch = ir::kNoValue;
  return FusePostOps(Fuse(*add), post_ops);
}

void Lowering::AddHelperStep(ir::Node node, OperatorPtr runs) {
  PendingSteps& pending = pending_.emplace_back();
  pending.step.emplace().node = std::move(node);
  pending.runs = std::move(runs);
}

void Lowering::AddStep(ir::Node node, OperatorPtr runs) {
  AddHelperStep(std::move(node), std::move(runs));
  std::vector<int>& replaces = pending_.back().step->replaces = nodes_.TakeCurrent();
  replaces.insert(replaces.end(), read_through_.begin(), read_through_.end());
  read_through_.clear();
}

void Lowering::AddStep(std::string_view name, ir::Node node, OperatorPtr runs) {
  node.type = graph_.context->Str(fmt::format("simd.{}", name));
  AddStep(std::move(node), std::move(runs));
}

void Lowering::AddStep(std::string_view name, const std::vector<ir::ValueId>& reads,
                       ir::ValueId out, OperatorPtr runs) {
  AddStep(StepNode(name, reads, out), std::move(runs));
}

ir::Node Lowering::StepNode(std::string_view name, const std::vector<ir::ValueId>& reads,
                            ir::ValueId out) const {
  ir::Node node = graph_.MakeNode(fmt::format("simd.{}", name), {}, {{"Out", out}});
  const ir::StrAttribute slot = graph_.context->Str("X");
  for (const ir::ValueId read : reads) node.inputs.push_back({slot, read});
  return node;
}

ir::Node Lowering::WithPlainInputs(ir::Node node, std::string_view image_slot) {
  for (auto& [slot, value] : node.inputs)
    value = slot.value() == image_slot ? Image(value) : Plain(value);
  return node;
}

void Lowering::Postpone(ir::ValueId result, int terms) {
  postponed_terms_[result] = terms;
  nodes_.PutBack();
}

const ir::Node* Lowering::TakePostponed(ir::ValueId value) {
  if (!std::exchange(postponed_terms_[value], std::nullopt)) return nullptr;
  const ir::Node& node = graph_.nodes[nodes_.uses().producer[value]];
  Fuse(node);
  return &node;
}

// The layers that make the image of `value` for the step at hand alone.
PendingSteps* Lowering::SoleChain(ir::ValueId value) {
  const ImageInfo& info = images_[value];
  const std::vector<int>& current = nodes_.current();
  const std::vector<int>& users = nodes_.uses().users[value];
  if (info.chain < 0 || pending_[info.chain].mean != ir::kNoValue ||
      nodes_.uses().is_output[value] || users.size() > info.excused_users + current.size()) {
    return nullptr;
  }
  const size_t own =
      std::ranges::count_if(users, [&](int user) { return std::ranges::count(current, user) > 0; });
  return own + info.excused_users == users.size() ? &pending_[info.chain] : nullptr;
}

bool Lowering::IsChainFor(ir::ValueId value, const ir::Node& sum) const {
  const ImageInfo& info = images_[value];
  const ir::ValueId result = sum.outputs[0].value;
  return info.chain >= 0 && pending_[info.chain].mean == ir::kNoValue && Fusable(value) == &sum &&
         !FindQuantization(Fusable(result), result, info.facts.channels);
}

// A row of layers, perhaps empty, to which those that read `input` can be added.
PendingSteps Lowering::ContinueFrom(ir::ValueId input) {
  PendingSteps pending;
  if (input == ir::kNoValue) return pending;
  pending.input = Image(input);
  if (PendingSteps* before = SoleChain(input)) pending = std::exchange(*before, {});
  pending.joined.clear();
  return pending;
}

void Lowering::AddLayers(NewLayers layers, ir::ValueId result, PostOpList post_ops) {
  PendingSteps pending = ContinueFrom(layers.input);
  result = FuseResidual(FusePostOps(result, post_ops), post_ops, layers);
  result = FuseQuantization(result, post_ops, layers);
  for (const LayerPtr& layer : layers.layers) {
    PendingLayer& entry = pending.layers.emplace_back();
    entry.fused.layer = layer;
    if (layers.input == ir::kNoValue) entry.reads = layers.reads;  // A cut may part the layers.
    entry.out =
        layer == layers.layers.back() ? NewImage(result, layers.facts) : layouts_.AddUnnamedImage();
  }
  PendingLayer& last = pending.layers.back();
  last.fused.post_ops = std::move(post_ops);
  last.reads = std::move(layers.reads);
  last.replaces = nodes_.TakeCurrent();
  images_[result].chain = static_cast<int>(pending_.size());
  pending_.push_back(std::move(pending));
}

ir::ValueId Lowering::AddUnnamedLayer(LayerPtr layer, ir::ValueId input) {
  PendingSteps pending = ContinueFrom(input);
  PendingLayer& entry = pending.layers.emplace_back();
  entry.fused.layer = std::move(layer);
  entry.out = layouts_.AddUnnamedImage();
  entry.replaces = nodes_.TakeCurrent();
  return pending_.emplace_back(std::move(pending)).layers.back().out;
}

ir::ValueId Lowering::AddMean(ir::ValueId input, ir::ValueId result, EmptyMean empty_mean) {
  const ir::ValueId image = Image(input);
  ImageFacts facts = FactsOf(input);
  facts.is_pixel = true;
  const ir::ValueId mean =
      result != ir::kNoValue ? NewImage(result, facts) : layouts_.AddUnnamedImage();
  int chain = images_[input].chain;
  if (chain < 0 || pending_[chain].mean != ir::kNoValue) {
    chain = static_cast<int>(pending_.size());
    pending_.emplace_back().input = image;
  } else if (const FusedLayer& last = pending_[chain].layers.back().fused;
             last.layer->IsLinearByPixel() && last.post_ops.empty() &&
             last.layer->growth() > (last.layer->OnFloats()[0] ? 4 : 1)) {
    AddMeanBeforeLastLayer(input, mean);
    if (result != ir::kNoValue) images_[result].chain = images_[input].chain - 1;
    return mean;
  }
  pending_[chain].mean = mean;
  pending_[chain].empty_mean = empty_mean;
  pending_[chain].mean_replaces = nodes_.TakeCurrent();
  return mean;
}

// Averages the smaller image before the last layer, and applies that layer to the result. The large
// image can then wait until its gate is known, and is written once instead of twice.
void Lowering::AddMeanBeforeLastLayer(ir::ValueId input, ir::ValueId mean) {
  PendingSteps& before = pending_[images_[input].chain];
  PendingSteps large;
  large.layers.push_back(std::move(before.layers.back()));
  before.layers.pop_back();
  large.input = before.layers.empty() ? before.input : before.layers.back().out;

  PendingSteps pixel;
  pixel.input = layouts_.AddUnnamedImage();
  PendingLayer& entry = pixel.layers.emplace_back();
  entry.fused = large.layers[0].fused;
  if (const auto [dequantize, on_floats] = entry.fused.layer->OnFloats(); dequantize != nullptr) {
    entry.fused.layer = on_floats;
    PendingSteps& floats = pending_.emplace_back();
    floats.input = large.input;
    floats.layers.push_back({.fused = {dequantize}, .out = layouts_.AddUnnamedImage()});
    floats.mean = pixel.input;
  } else {
    before.mean = pixel.input;
  }
  entry.out = mean;
  entry.replaces = nodes_.TakeCurrent();
  pending_.push_back(std::move(pixel));

  images_[input].chain = static_cast<int>(pending_.size());
  ++images_[input].excused_users;
  pending_.push_back(std::move(large));
}

void Lowering::OfferJoin(ir::ValueId value, std::vector<ConcatInput> images) {
  if (images_[value].chain >= 0) pending_[images_[value].chain].joined = std::move(images);
}

std::span<const ConcatInput> Lowering::JoinedImages(ir::ValueId value) const {
  if (images_[value].chain < 0) return {};
  return pending_[images_[value].chain].joined;
}

std::vector<ConcatInput> Lowering::TakeJoin(ir::ValueId value, std::vector<ir::ValueId>& reads) {
  PendingSteps& join = pending_[images_[value].chain];
  std::vector<ConcatInput> images = join.joined;
  const PendingLayer& entry = join.layers[0];
  reads.insert(reads.end(), entry.reads.begin(), entry.reads.end());
  if (++images_[value].join_takers == nodes_.uses().users[value].size() &&
      !nodes_.uses().is_output[value] && join.mean == ir::kNoValue) {
    for (const int node : entry.replaces) Fuse(graph_.nodes[node]);
    join = {};
  }
  return images;
}

ConcatInput Lowering::TakeForConcat(ir::ValueId value, std::vector<ir::ValueId>& reads) {
  const bool is_resize = IsJoin(value) && nodes_.uses().SoleUser(value) >= 0 &&
                         pending_[images_[value].chain].joined.size() == 1;
  return is_resize ? TakeJoin(value, reads)[0] : ConcatInput{reads.emplace_back(Image(value))};
}

std::vector<runtime::Step> Lowering::TakeSteps() {
  for (ir::ValueId value = 0; value < std::ssize(views_); ++value) {
    if (postponed_terms_[value])
      Fail(ErrorCode::kUnsupported, "no step computes {}", graph_.values[value].name);
    if (views_[value] && nodes_.IsNeededOutside(value)) Plain(value);
  }
  layouts_.GivePlainToOthers(nodes_);
  std::vector<runtime::Step> steps;
  for (PendingSteps& pending : pending_) AppendSteps(std::move(pending), graph_, settings_, steps);
  return steps;
}

}  // namespace oarlock::simd
