// The nodes whose weights can be rounded, each seen as a product with one matrix.
#pragma once

#include <optional>
#include <vector>

#include "lite/ir/graph.h"

namespace oarlock::quantize {

// The largest whole number in a quantised tensor. Paddle-Lite has no -128, so no grid counts on it.
inline constexpr float kLargestLevel = 127;

// Each row of the matrix, times a *patch* of the input, gives one number of the result. A patch has
// the taps of each channel together. In a grouped convolution a row meets one group's channels.
struct Layer {
  enum Kind : uint8_t { kConvolution, kTransposedConvolution, kProduct, kTable };

  int64_t rows() const { return outputs * rows_per_output; }
  int64_t depth() const { return channels / groups * taps; }
  // The first input channel that `row` meets.
  int64_t FirstChannel(int64_t row) const { return row / (rows() / groups) * (channels / groups); }
  bool is_on_images() const { return kind == kConvolution || kind == kTransposedConvolution; }
  std::string_view input_slot() const { return is_on_images() ? "Input" : "X"; }
  std::string_view weight_slot() const {
    return is_on_images() ? "Filter" : kind == kProduct ? "Y" : "W";
  }

  Kind kind;
  int node;
  int bias_node = -1;                // The sum after a product that adds its bias.
  ir::ValueId input = ir::kNoValue;  // A table has none.
  ir::ValueId result = ir::kNoValue;
  ConstantPtr weight;
  std::vector<float> bias;  // One for each output channel, or empty.
  int64_t channels = 0;     // Of the input.
  int64_t outputs = 0;
  int64_t groups = 1;
  int64_t taps = 1;
  int64_t rows_per_output = 1;  // A transposed convolution has a row for each of its taps.
  double rows_per_result = 1;   // How many of those reach one pixel, as a share of all.
  bool is_stored_by_rows = false;
  // Whether a constant in the input adds the same to every pixel of the result. With padding it
  // adds less at the border, so that no bias could make up for a shift.
  bool takes_shift = false;
};

// Empty unless the node has finite float32 weights, in a form that Paddle can take in int8.
std::optional<Layer> AsLayer(const ir::Graph& graph, const ir::Uses& uses, int node);

// The matrix: rows() by depth().
std::vector<float> MatrixOf(const Layer& layer);

// The weight that has a matrix's elements. That of a product is never transposed.
template <typename T>
ConstantPtr WeightOf(const Layer& layer, const std::vector<T>& matrix);
// The axis of the output channels in that weight.
inline int OutputAxis(const Layer& layer) { return layer.kind == Layer::kConvolution ? 0 : 1; }

}  // namespace oarlock::quantize
