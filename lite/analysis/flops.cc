#include "lite/analysis/flops.h"

#include <algorithm>

#include "model_parser/base/text.h"

namespace oarlock::analysis {
namespace {

bool OnlyMovesData(std::string_view type) {
  static const std::vector<std::string> kTypes = Split(
      "assign* cast concat crop* dropout expand* fill_* flatten* flip gather* if index_select "
      "lod_* lookup_table* meshgrid nearest_interp* pad* pixel_* range read_from_array reshape* "
      "roll scatter* select_input sequence_reverse set_value shape share_data shuffle_channel "
      "slice split squeeze* stack strided_slice tensor_array_to_tensor tile transpose* unbind "
      "undefined unsqueeze* unstack while write_to_array",
      ' ');
  return MatchesAny(kTypes, type);
}

double Count(const Shape& shape) { return static_cast<double>(shape.size()); }

// The dimension `from_end` places from the end, or the only one.
double Dim(const Shape& shape, int from_end) {
  return shape.rank() == 0 ? 1 : static_cast<double>(shape[std::max(shape.rank() - from_end, 0)]);
}

// The elements for each index of the first axis.
double Row(const Shape& shape) {
  return static_cast<double>(shape.Product(std::min(shape.rank(), 1), shape.rank()));
}

}  // namespace

double Flops(const ir::Node& node, const std::function<Shape(ir::ValueId)>& shape_of) {
  const std::string_view type = node.type.value();
  if (node.outputs.empty() || node.inputs.empty() || OnlyMovesData(type)) return 0;
  const auto in = [&](std::string_view slot) {
    return node.Input(slot) == ir::kNoValue ? Shape{0} : shape_of(node.Input(slot));
  };
  const auto flag = [&](std::string_view name) { return node.attrs.GetAttr<bool>(name, false); };
  double out = 0;
  for (const ir::Operand& output : node.outputs) out = std::max(out, Count(shape_of(output.value)));

  if (type == "conv2d" || type == "conv3d" || type.starts_with("deformable_conv")) {
    return 2 * out * Row(in("Filter"));
  }
  if (type == "conv2d_transpose" || type == "conv3d_transpose") {
    return 2 * Count(in("Input")) * Row(in("Filter"));
  }
  if (type == "matmul_v2" || type == "matmul" || type == "bmm") {
    return 2 * out * Dim(in("X"), flag("trans_x") || flag("transpose_X") ? 2 : 1);
  }
  if (type == "mul" || type == "fc" || type == "sequence_conv") {
    const Shape weight = in(type == "mul" ? "Y" : type == "fc" ? "W" : "Filter");
    return 2 * out * Count(weight) / std::max(Dim(weight, 1), 1.0);
  }
  if (type == "rnn" || type == "lstm" || type == "gru" || type == "gru_unit") {
    double weights = 0;
    for (const ir::Operand& weight : node.Inputs(type == "rnn" ? "WeightList" : "Weight")) {
      if (shape_of(weight.value).rank() == 2) weights += Count(shape_of(weight.value));
    }
    return 2 * weights * Count(in("Input")) / std::max(Dim(in("Input"), 1), 1.0);
  }
  if (type.starts_with("pool") && !flag("global_pooling") && !flag("adaptive")) {
    for (const int64_t dim : node.attrs.GetAttr<std::vector<int64_t>>("ksize", {})) {
      out *= static_cast<double>(dim);
    }
    return out;
  }
  return std::max(out, Count(in("X")));
}

}  // namespace oarlock::analysis
