#include "lite/passes/channel_affine.h"

#include <algorithm>
#include <cmath>

#include "lite/ir/data_layout.h"

namespace oarlock::ir {
namespace {

bool IsFloat(const Constant* constant) {
  return constant != nullptr && constant->dtype() == DataType::kFloat32 &&
         constant->byte_size() > 0;
}

std::optional<ChannelAffine> FromBatchNorm(const Graph& graph, const Node& node) {
  if (LayoutOf(node.attrs, "data_layout") != DataLayout::kChannelsFirst) return std::nullopt;
  std::vector<std::vector<float>> parts;
  for (const char* slot : {"Scale", "Bias", "Mean", "Variance"}) {
    const Constant* part = graph.ConstantOf(node.Input(slot));
    if (!IsFloat(part)) return std::nullopt;
    parts.push_back(part->ToFloats());
    if (parts.back().size() != parts[0].size()) return std::nullopt;
  }
  ChannelAffine map{parts[0], parts[1]};
  const auto epsilon = node.attrs.GetAttr<float>("epsilon", 1e-5F);
  for (int64_t c = 0; c < map.size(); ++c) {
    map.factors[c] /= std::sqrt(parts[3][c] + epsilon);
    map.offsets[c] -= parts[2][c] * map.factors[c];
  }
  return map;
}

std::optional<ChannelAffine> FromArithmetic(const Graph& graph, const Node& node, ValueId x) {
  const bool x_is_first = node.Input("X") == x;
  const Constant* other = graph.ConstantOf(node.Input(x_is_first ? "Y" : "X"));
  if (!IsFloat(other) || node.inputs.size() != 2) return std::nullopt;
  const Shape& shape = other->shape();
  auto axis = node.attrs.GetAttr<int64_t>("axis", -1);
  if (axis == -1 || shape.rank() == 4) axis = 4 - shape.rank();
  if (axis < 0 || axis > 4 - shape.rank()) return std::nullopt;
  for (int i = 0; i < shape.rank(); ++i) {
    if (shape[i] != 1 && axis + i != 1) return std::nullopt;
  }

  const std::vector<float> values = other->ToFloats();
  ChannelAffine map{std::vector<float>(values.size(), 1), std::vector<float>(values.size(), 0)};
  if (node.Is("elementwise_add")) {
    map.offsets = values;
  } else if (node.Is("elementwise_mul")) {
    map.factors = values;
  } else if (node.Is("elementwise_sub")) {
    map.offsets = values;
    for (float& value : x_is_first ? map.offsets : map.factors) value = -value;
  } else if (x_is_first) {
    std::ranges::transform(values, map.factors.begin(), [](float value) { return 1 / value; });
  } else {
    return std::nullopt;
  }
  return map;
}

}  // namespace

void ChannelAffine::Append(const ChannelAffine& next) {
  for (int64_t c = 0; c < size(); ++c) {
    const int64_t i = next.size() == 1 ? 0 : c;
    factors[c] *= next.factors[i];
    offsets[c] = offsets[c] * next.factors[i] + next.offsets[i];
  }
}

std::optional<ChannelAffine> AsChannelAffine(const Graph& graph, const Node& node, ValueId x) {
  if (node.refusal || node.outputs.size() != 1) return std::nullopt;
  std::optional<ChannelAffine> map;
  if (node.Is("batch_norm") && node.Input("X") == x) {
    map = FromBatchNorm(graph, node);
  } else if (node.Is("scale") && node.inputs.size() == 1) {
    const auto factor = node.attrs.GetAttr<float>("scale", 1);
    const auto bias = node.attrs.GetAttr<float>("bias", 0);
    map = {{factor}, {node.attrs.GetAttr<bool>("bias_after_scale", true) ? bias : bias * factor}};
  } else if (node.Is("elementwise_add") || node.Is("elementwise_sub") ||
             node.Is("elementwise_mul") || node.Is("elementwise_div")) {
    map = FromArithmetic(graph, node, x);
  }
  const auto finite = [](float value) { return std::isfinite(value); };
  if (map && std::ranges::all_of(map->factors, finite) &&
      std::ranges::all_of(map->offsets, finite)) {
    return map;
  }
  return std::nullopt;
}

}  // namespace oarlock::ir
