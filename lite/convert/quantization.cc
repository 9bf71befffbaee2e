#include "lite/convert/quantization.h"

#include <algorithm>
#include <cmath>

#include "lite/convert/lite_kernels.h"
#include "lite/ops/math/quantization.h"
#include "lite/passes/editor.h"
#include "lite/passes/quantization.h"

namespace oarlock::convert {
namespace {

constexpr float kLargestLevel = 127;

// Paddle has two kinds, its round_type 0 and 1.
bool IsOfPaddle(const ops::Quantizer& quantizer) {
  return quantizer.high == kLargestLevel &&
         quantizer.low == (quantizer.half_to_even ? -128 : -127) && quantizer.factor > 1e-20F &&
         quantizer.factor < 1e20F;
}

// The range from which Paddle works out this very factor, if there is one.
float RangeOf(const ir::Node& quantize) {
  const float factor = ops::QuantizerOf(quantize).factor;
  const float nearest = kLargestLevel / factor;
  for (const float range :
       {nearest, std::nextafter(nearest, 0.0F), std::nextafter(nearest, INFINITY)}) {
    if (kLargestLevel * (1 / range) == factor) return range;
  }
  return nearest;
}

bool IsTable(const ir::Node& node) { return node.Is("lookup_table_v2") || node.Is("lookup_table"); }

// Empty unless the node is a layer.
std::string WeightSlotOf(const ir::Node& node) {
  if (node.Is("conv2d") || node.Is("conv2d_transpose")) return "Filter";
  if (node.Is("matmul_v2") || node.Is("mul")) return "Y";
  return IsTable(node) ? "W" : "";
}

// Paddle-Lite's files leave the input's step to the weights' scales.
void UndoOwnFactor(ir::Editor& editor, const ir::Node& dequantize) {
  ir::Graph& graph = editor.graph;
  const ir::ValueId levels = dequantize.Input("X");
  const ir::ValueId result = dequantize.Output("Out");
  const float step = RangeOf(graph.nodes[editor.uses.producer[levels]]) / kLargestLevel;
  const float rest = dequantize.attrs.GetAttr<float>("scale", 1) / step;
  const bool has_rest = std::abs(rest - 1) > 1e-6F;
  const ir::Node* layer = editor.SoleUser(result);
  if (layer != nullptr && !ir::TakesLevels(graph, *layer)) layer = nullptr;

  editor.Replace(dequantize);
  const ir::ValueId real =
      editor.Emit("dequantize_levels", {{"X", levels}}, {{"scale", editor.context.Float(step)}},
                  has_rest && layer == nullptr ? ir::kNoValue : result);
  if (!has_rest) return;
  if (layer == nullptr) {
    editor.Emit("scale", {{"X", real}}, {{"scale", editor.context.Float(rest)}}, result);
    return;
  }
  ir::Node rescaled = *layer;
  ir::ValueId& weight = std::ranges::find(rescaled.inputs, editor.context.Str(WeightSlotOf(*layer)),
                                          &ir::Operand::slot)
                            ->value;
  Constant::Scaling scaling = *graph.ConstantOf(weight)->scaling();
  for (float& factor : scaling.factors) factor *= rest;
  weight = graph.AddValue(graph.values[weight].name,
                          Constant::Scaled(scaling.stored, scaling.axis, scaling.factors));
  editor.Replace(*layer);
  editor.Add(std::move(rescaled));
}

}  // namespace

void PairQuantizers(ir::Graph& graph) {
  ir::ArrangeQuantization(graph);
  const auto is_foreign = [](const ir::Node& node) {
    return node.Is("quantize_levels") && !IsOfPaddle(ops::QuantizerOf(node));
  };
  if (std::ranges::any_of(graph.nodes, is_foreign)) return ir::ExpandQuantization(graph);
  ir::RewriteEach(graph, "dequantize_levels", UndoOwnFactor);
}

bool QuantizedOps::Write(const ir::Node& node, Draft& op) {
  if (node.Is("quantize_levels")) return WriteQuantize(node, op);
  if (node.Is("dequantize_levels")) return WriteDequantize(node, op);
  const std::string slot = WeightSlotOf(node);
  const Constant* weight = graph_.ConstantOf(node.Input(slot));
  const Constant::Scaling* scaling = weight != nullptr ? weight->scaling() : nullptr;
  if (scaling == nullptr || scaling->stored->dtype() != DataType::kInt8) return false;

  const Shape& shape = weight->shape();
  const bool is_filter = node.Is("conv2d");
  const int outputs_axis = is_filter ? 0 : 1;
  if (shape.rank() < 2) return false;
  const int axis = scaling->factors.size() == 1 ? outputs_axis : scaling->axis;
  std::vector<float> scales = scaling->factors;
  scales.resize(shape[axis], scales[0]);
  const std::string name = op.Input(slot);
  const auto store_levels = [&] { return writer_.AddWeight(name + ".levels", scaling->stored); };

  if (!writer_.is_lite()) {
    if (axis > 1) return false;  // Paddle's kernel takes no other.
    for (float& scale : scales) scale *= kLargestLevel;
    op.inputs[slot] = {writer_.AddVar(name + ".dequantized", writer_.FindType(name))};
    WriteLinear("dequantize_linear", store_levels(), op.Input(slot), scales, axis);
  } else if (HasInt8Kernel(node)) {
    op.inputs[slot] = {store_levels()};
    if (!is_filter) {
      WriteInt8Product(op, scales);
      return true;
    }
    const Levels& input = levels_.at(op.Input("Input"));
    op.inputs["Input"] = {input.variable};
    op.lite_attrs = {{"enable_int8", true},
                     {"Input0_scale", std::vector{input.step}},
                     {"Filter0_scale", scales}};
  } else if (axis == outputs_axis && (is_filter || IsTable(node) || IsPlainProduct(node))) {
    // Paddle-Lite widens such a weight in place as it loads it, so no two ops may share one.
    op.inputs[slot] = {
        writer_.AddWeight(name + ".levels", Constant::Reshape(scaling->stored, shape))};
    op.lite_attrs = {{"quantize_weight_bits", 8}, {op.Input(slot) + "_quant_scale", scales}};
    BecomeOlderOp(op);
  }
  return false;
}

// Paddle-Lite widens the weights of mul and lookup_table, but not those of their successors.
void QuantizedOps::BecomeOlderOp(Draft& op) {
  ir::Context& context = writer_.context();
  if (op.type == "matmul_v2") {
    op.attrs = context.Dictionary({{"x_num_col_dims", context.Int(RowAxes(op))}});
    op.type = "mul";
  } else if (op.type == "lookup_table_v2") {
    ValueType ids = writer_.TypeOf(op.Input("Ids"));
    ids.shape.push_back(1);
    const std::string column = writer_.AddVar("", ids);
    writer_.Write({"unsqueeze2",
                   {{"X", {op.Input("Ids")}}},
                   {{"Out", {column}}},
                   context.Dictionary({{"axes", context.Ints({ids.shape.rank() - 1})}})});
    op.type = "lookup_table";
    op.inputs["Ids"] = {column};
  }
}

int QuantizedOps::RowAxes(const Draft& product) const {
  return product.type == "mul" ? product.attrs.GetAttr<int>("x_num_col_dims", 1)
                               : writer_.TypeOf(product.Input("X")).shape.rank() - 1;
}

bool QuantizedOps::WriteQuantize(const ir::Node& node, const Draft& op) {
  const ops::Quantizer quantizer = ops::QuantizerOf(node);
  // If this op is refused, its readers are still written, so that their refusals are named too.
  levels_[op.Output("Out")] = {op.Input("X")};
  // Paddle-Lite's calib for x86 skips some of a tensor's last values, so floats hold the levels.
  if (writer_.target() == Target::kLiteX86) {
    ir::Context& context = writer_.context();
    std::string x = writer_.Apply("scale", {{"X", {op.Input("X")}}},
                                  {{"scale", context.Float(quantizer.factor)}});
    x = writer_.Apply(
        "clip", {{"X", {x}}},
        {{"min", context.Float(-kLargestLevel)}, {"max", context.Float(kLargestLevel)}});
    levels_[op.Output("Out")] = {writer_.Apply("round", {{"X", {x}}})};
    return true;
  }
  if (writer_.is_lite()) {
    WriteCalib("fp32_to_int8", op.Input("X"), op.Output("Out"), 1 / quantizer.factor);
    return true;
  }
  // Paddle holds levels as floats, so they need a variable of that type.
  const std::string levels =
      writer_.AddVar(op.Input("X") + ".levels", writer_.FindType(op.Input("X")));
  WriteLinear("quantize_linear", op.Input("X"), levels, {RangeOf(node)}, -1,
              quantizer.half_to_even ? 0 : 1);
  levels_[op.Output("Out")] = {levels};
  return true;
}

bool QuantizedOps::WriteDequantize(const ir::Node& node, const Draft& op) {
  const float range = RangeOf(graph_.nodes[uses_.producer[node.Input("X")]]);
  if (!writer_.is_lite()) {
    WriteLinear("dequantize_linear", levels_.at(op.Input("X")).variable, op.Output("Out"), {range},
                -1);
    return true;
  }
  if (writer_.target() == Target::kLiteX86) {
    ir::Context& context = writer_.context();
    writer_.Write({"scale",
                   {{"X", {levels_.at(op.Input("X")).variable}}},
                   op.outputs,
                   context.Dictionary({{"scale", context.Float(range / kLargestLevel)}})});
    return true;
  }
  const Levels& levels = levels_[op.Output("Out")] = {op.Input("X"), range / kLargestLevel};
  const ir::ValueId result = node.Output("Out");
  const auto takes_levels = [&](int user) { return HasInt8Kernel(graph_.nodes[user]); };
  if (uses_.is_output[result] || !std::ranges::all_of(uses_.users[result], takes_levels)) {
    WriteCalib("int8_to_fp32", levels.variable, op.Output("Out"), levels.step);
  }
  return true;
}

void QuantizedOps::WriteLinear(const std::string& type, const std::string& x, const std::string& y,
                               const std::vector<float>& ranges, int axis, int round_type) {
  ir::Context& context = writer_.context();
  const Shape shape = {std::ssize(ranges)};
  const ConstantPtr zeros = Constant::Of(shape, std::vector<int32_t>(ranges.size()));
  writer_.Write({type,
                 {{"X", {x}},
                  {"Scale", {writer_.AddWeight(y + ".scale", Constant::Of(shape, ranges))}},
                  {"ZeroPoint", {writer_.AddWeight(y + ".zero_point", zeros)}}},
                 {{"Y", {y}}},
                 context.Dictionary({{"quant_axis", context.Int(axis)},
                                     {"round_type", context.Int(round_type)}})});
}

void QuantizedOps::WriteCalib(std::string_view alias, const std::string& x, const std::string& y,
                              float step) {
  build::Op calib{"calib", {{"Input", {x}}}, {{"Out", {y}}}, {{"scale", step}}};
  NameInt8Kernel(calib, alias);
  writer_.WriteAsIs(std::move(calib));
}

bool QuantizedOps::IsPlainProduct(const ir::Node& node) const {
  return (node.Is("mul") || node.Is("matmul_v2")) && graph_.TypeOf(node.Input("X")).rank >= 2 &&
         graph_.TypeOf(node.Input("Y")).rank == 2 && !node.attrs.GetAttr<bool>("trans_x", false) &&
         !node.attrs.GetAttr<bool>("trans_y", false);
}

// Paddle-Lite's kernels for x86 add pairs of products in 16 bits, which overflows with weights
// beyond 64 and ruins the result.
bool QuantizedOps::HasInt8Kernel(const ir::Node& node) const {
  if (writer_.target() != Target::kLiteArm || !ir::TakesLevels(graph_, node) ||
      !(node.Is("conv2d") || IsPlainProduct(node))) {
    return false;
  }
  const int source = uses_.producer[node.Input(node.Is("conv2d") ? "Input" : "X")];
  return source >= 0 && graph_.nodes[source].Is("dequantize_levels");
}

void QuantizedOps::WriteInt8Product(const Draft& op, const std::vector<float>& scales) {
  const Levels& input = levels_.at(op.Input("X"));
  build::Op product{"fc",
                    {{"Input", {input.variable}}, {"W", {op.Input("Y")}}},
                    op.outputs,
                    {{"in_num_col_dims", RowAxes(op)},
                     {"enable_int8", true},
                     {"Input0_scale", std::vector{input.step}},
                     {"W0_scale", scales}}};
  NameInt8Kernel(product, "fp32out");
  writer_.WriteAsIs(std::move(product));
}

}  // namespace oarlock::convert
