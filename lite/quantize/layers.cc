#include "lite/quantize/layers.h"

#include <algorithm>
#include <cmath>

#include "lite/ops/layers/conv.h"

namespace oarlock::quantize {
namespace {

ConstantPtr FiniteWeight(const ir::Graph& graph, ir::ValueId value) {
  const Constant* weight = graph.ConstantOf(value);
  if (weight == nullptr || weight->dtype() != DataType::kFloat32 || weight->byte_size() == 0 ||
      !std::ranges::all_of(weight->ToFloats(), [](float x) { return std::isfinite(x); })) {
    return nullptr;
  }
  return graph.values[value].constant;
}

template <typename T>
std::vector<T> Transposed(const std::vector<T>& matrix, int64_t rows) {
  const int64_t columns = std::ssize(matrix) / rows;
  constexpr int64_t kBand = 16;  // Rows that stay in the cache together.
  std::vector<T> result(matrix.size());
  for (int64_t first = 0; first < rows; first += kBand) {
    for (int64_t j = 0; j < columns; ++j) {
      for (int64_t i = first; i < std::min(first + kBand, rows); ++i) {
        result[j * rows + i] = matrix[i * columns + j];
      }
    }
  }
  return result;
}

bool DescribeConvolution(const ir::Graph& graph, const ir::Node& node, Layer& layer) {
  const Shape& filter = layer.weight->shape();
  const ops::ConvAttrs attrs(node.attrs);
  if (filter.rank() != 4 || attrs.channels_last) return false;
  if (layer.kind == Layer::kTransposedConvolution) {
    // Paddle has one scale for each index of axis 1, which all groups would have to share.
    if (attrs.groups != 1) return false;
    layer.channels = filter[0];
    layer.outputs = filter[1];
    layer.rows_per_output = filter[2] * filter[3];
    layer.rows_per_result = 1 / static_cast<double>(attrs.strides.size());
  } else {
    if (filter[0] % attrs.groups != 0) return false;
    layer.groups = attrs.groups;
    layer.channels = CheckedMul(filter[1], attrs.groups);
    layer.outputs = filter[0];
    layer.taps = filter[2] * filter[3];
    layer.is_stored_by_rows = true;
    layer.takes_shift = attrs.padding_algorithm == ops::PaddingAlgorithm::kSame
                            ? layer.taps == 1
                            : attrs.pads_begin == Shape{0, 0} && attrs.pads_end == Shape{0, 0};
  }
  if (node.Input("Bias") == ir::kNoValue) return true;
  if (const ConstantPtr bias = FiniteWeight(graph, node.Input("Bias")))
    layer.bias = bias->ToFloats();
  return std::ssize(layer.bias) == layer.outputs;
}

void TakeBiasOfProduct(const ir::Graph& graph, const ir::Uses& uses, Layer& layer) {
  const int user = uses.SoleUser(layer.result);
  if (user < 0 || !graph.nodes[user].Is("elementwise_add")) return;
  const ir::Node& sum = graph.nodes[user];
  const ConstantPtr bias = FiniteWeight(graph, sum.Input("Y"));
  const auto axis = sum.attrs.GetAttr<int64_t>("axis", -1);
  const bool is_along_last = axis == -1 || graph.TypeOf(layer.result).rank == axis + 1;
  if (bias == nullptr || bias->shape() != Shape{layer.outputs} || !is_along_last) return;
  layer.bias = bias->ToFloats();
  layer.bias_node = user;
  layer.result = sum.Output("Out");
}

}  // namespace

std::optional<Layer> AsLayer(const ir::Graph& graph, const ir::Uses& uses, int index) {
  const ir::Node& node = graph.nodes[index];
  constexpr std::string_view kTypes[] = {"conv2d", "conv2d_transpose", "matmul_v2",
                                         "lookup_table_v2"};
  const auto* type = std::ranges::find(kTypes, node.type.value());
  if (type == std::end(kTypes) || node.outputs.size() != 1) return std::nullopt;
  Layer layer{.kind = static_cast<Layer::Kind>(type - kTypes), .node = index};
  layer.result = node.outputs[0].value;
  layer.weight = FiniteWeight(graph, node.Input(layer.weight_slot()));
  if (layer.weight == nullptr) return std::nullopt;
  if (layer.kind != Layer::kTable) layer.input = node.Input(layer.input_slot());
  if (layer.is_on_images()) {
    return DescribeConvolution(graph, node, layer) ? std::optional(layer) : std::nullopt;
  }

  const Shape& shape = layer.weight->shape();
  if (shape.rank() != 2 || node.attrs.GetAttr<bool>("trans_x", false)) return std::nullopt;
  layer.is_stored_by_rows = node.attrs.GetAttr<bool>("trans_y", false);
  layer.channels = shape[layer.is_stored_by_rows ? 1 : 0];
  layer.outputs = shape[layer.is_stored_by_rows ? 0 : 1];
  layer.takes_shift = true;
  if (layer.kind == Layer::kProduct) TakeBiasOfProduct(graph, uses, layer);
  return layer;
}

std::vector<float> MatrixOf(const Layer& layer) {
  std::vector<float> stored = layer.weight->ToFloats();
  return layer.is_stored_by_rows ? stored : Transposed(stored, layer.depth());
}

template <typename T>
ConstantPtr WeightOf(const Layer& layer, const std::vector<T>& matrix) {
  if (layer.kind == Layer::kConvolution) return Constant::Of(layer.weight->shape(), matrix);
  const Shape shape =
      layer.is_on_images() ? layer.weight->shape() : Shape{layer.channels, layer.outputs};
  return Constant::Of(shape, Transposed(matrix, layer.rows()));
}

template ConstantPtr WeightOf(const Layer&, const std::vector<float>&);
template ConstantPtr WeightOf(const Layer&, const std::vector<int8_t>&);

}  // namespace oarlock::quantize
