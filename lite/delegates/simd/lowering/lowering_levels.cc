// The part of Lowering that makes images of levels, and fuses their making and reading into layers.
#include <algorithm>

#include "lite/delegates/simd/layers/narrow_layers.h"
#include "lite/delegates/simd/lowering/lowering.h"
#include "lite/delegates/simd/lowering/rules.h"
#include "lite/passes/channel_affine.h"

namespace oarlock::simd {

Arithmetic Lowering::IntegerArithmetic() {
  if (!integers_) {
    integers_ = settings_.integers ? *settings_.integers : IntegerArithmetics()[0];
    WeightCache::DependOn(NameOf(*integers_));
  }
  return *integers_;
}

// The channels that the convolutions which read `levels` expect, or 0.
int64_t Lowering::ChannelsForReaders(ir::ValueId levels) const {
  for (const int dequantize : nodes_.uses().users[levels]) {
    const ir::Node* reader = Fusable(graph_.nodes[dequantize].outputs[0].value);
    if (const int64_t count = reader != nullptr ? InputChannelsOf({graph_, *reader}) : 0)
      return count;
  }
  return 0;
}

// From `first`, which reads the image `x`, through maps of channels to a quantiser.
std::optional<Lowering::Quantization> Lowering::FindQuantization(const ir::Node* first,
                                                                 ir::ValueId x,
                                                                 int64_t channels) const {
  Quantization found{.channels = channels};
  ir::ChannelAffine total{std::vector<float>(channels, 1), std::vector<float>(channels, 0)};
  const ir::Node* node = first;
  for (; node != nullptr && !node->Is("quantize_levels"); node = Fusable(x)) {
    const auto map = channels > 0 && graph_.TypeOf(x).IsFloatImage()
                         ? ir::AsChannelAffine(graph_, *node, x)
                         : std::nullopt;
    if (!map || (map->size() != channels && (map->size() != 1 || node->Is("batch_norm"))))
      return std::nullopt;
    total.Append(*map);
    found.nodes.push_back(node);
    x = node->outputs[0].value;
  }
  if (node == nullptr) return std::nullopt;
  found.result = node->outputs[0].value;
  if (nodes_.IsNeededOutside(found.result)) return std::nullopt;
  const int64_t expected = ChannelsForReaders(found.result);
  if (expected == 0) return std::nullopt;
  if (channels == 0) found.channels = expected;
  ops::Quantizer& quantizer = found.levels.quantizer.emplace(ops::QuantizerOf(*node));
  if (!found.nodes.empty()) {
    total.Append({{std::exchange(quantizer.factor, 1)}, {0}});
    found.levels.SetChannelMap(total.factors, total.offsets);
  }
  found.nodes.push_back(node);
  return found;
}

bool Lowering::TryAddQuantize(const ir::Node& first, ir::ValueId x) {
  ImageFacts facts = FactsOf(x);
  std::optional<Quantization> found = FindQuantization(&first, x, facts.channels);
  if (!found) return false;
  for (const ir::Node* node : std::span(found->nodes).subspan(1)) Fuse(*node);
  facts.channels = found->channels;
  AddLayers({{MakeQuantize(found->channels, std::move(found->levels))}, x, {}, facts},
            found->result);
  return true;
}

ir::ValueId Lowering::FuseQuantization(ir::ValueId value, PostOpList& post_ops,
                                       const NewLayers& layers) {
  if (!layers.layers.back()->CanStoreLevels() || !post_ops.Whole().after_store.empty() ||
      layers.facts.channels == 0) {
    return value;
  }
  const auto found = FindQuantization(Fusable(value), value, layers.facts.channels);
  if (!found) return value;
  for (const ir::Node* node : found->nodes) Fuse(*node);
  post_ops.AppendQuantizer(found->levels);
  return found->result;
}

// Has the layers add the levels behind `residual`, if they can, and returns those.
ir::ValueId Lowering::FuseResidualLevels(ir::ValueId residual, PostOpList& post_ops,
                                         NewLayers& layers) {
  const ir::Node& node = graph_.nodes[nodes_.uses().producer[residual]];
  if (!node.Is("dequantize_levels") || !layers.layers.back()->CanStoreLevels() ||
      !post_ops.Whole().after_store.empty() || nodes_.uses().SoleUser(residual) < 0) {
    return ir::kNoValue;
  }
  const ir::ValueId levels = node.Input("X");
  const auto step = node.attrs.GetAttr<float>("scale", 1);
  if (!HasImage(levels) || FactsOf(levels).channels != layers.facts.channels || step == 0)
    return ir::kNoValue;
  Fuse(node);
  post_ops.AppendResidual(layers.reads.emplace_back(Image(levels)), step);
  return levels;
}

}  // namespace oarlock::simd
