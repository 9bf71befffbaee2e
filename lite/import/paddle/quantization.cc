// Paddle-Lite's calib, and what the quantisation ops do with variables. Their arithmetic is in
// expansions/quantization.cc.
#include "lite/import/expansions/quantization.h"

#include "lite/import/paddle/rules.h"

namespace oarlock::ir {
namespace {

// A stored range is left alone. The op writes OutScale only if it measures the range.
void FakeQuantize(OpImport& op) {
  const DescRange<std::string_view> out_scale = op.desc.Output("OutScale");
  Node node = op.Copy(op.desc.type());
  if (node.Is("fake_channel_wise_quantize_abs_max") && op.desc.GetAttr<bool>("is_test", false)) {
    node.inputs.push_back({op.context().Str("InScale"), op.Read(op.OutputName("OutScale"))});
  }
  const ValueId out = op.scope.graph.AddValue("");
  node.outputs.push_back({op.context().Str("Out"), out});
  if (node.Input("InScale") == kNoValue && !out_scale.empty()) {
    node.outputs.push_back({op.context().Str("OutScale"), op.scope.AddValue(out_scale.front())});
    op.scope.Bind(out_scale.front(), node.outputs.back().value);
  }
  op.scope.Add(std::move(node));
  op.Finish("Out", out);
}

// dequantize_linear takes true integers too.
void Linear(OpImport& op) {
  ValueId x = op.Input("X");
  if (op.Take<bool>("only_observer", false)) {
    op.TakeRest();
    return op.Finish("Y", x);
  }
  const bool quantizes = op.desc.type() == "quantize_linear";
  if (!quantizes && !op.scope.units.contains(x) && op.graph().ConstantOf(x) == nullptr)
    x = op.Cast(x, DataType::kFloat32);
  x = op.Emit(op.desc.type(), {{"X", x}, {"Scale", op.Input("Scale")}}, op.TakeRest(), "Y");
  if (quantizes) op.scope.units[x] = 1;  // The scale is dequantize_linear's to apply.
  op.Finish("Y", x);
}

void Observer(OpImport& op) {
  if (!op.desc.Output("Out").empty()) op.Finish("Out", op.Input("X"));
}

// The kernel's alias names the conversion, such as fp32_to_int8.
void Calib(OpImport& op) {
  const std::string_view alias = op.TakeKernel().alias;
  ValueId x = op.Input("Input");
  if (alias == "fp32_to_int8") {
    x = QuantizeToInt8(op, x, op.Take<float>("scale"));
  } else if (alias == "int8_to_fp32") {
    const ValueId weight = op.graph().ConstantOf(x) != nullptr ? x : kNoValue;
    if (weight != kNoValue) x = op.Cast(x, DataType::kFloat32);
    if (!op.scope.IsReal(x)) x = op.Scale(x, op.Take<float>("scale"));
    if (weight != kNoValue) op.scope.calibrated_weights[x] = weight;
  } else if (alias.ends_with("_to_int32")) {
    x = op.Cast(x, DataType::kInt32);
  } else if (alias.ends_with("_to_int64")) {
    x = op.Cast(x, DataType::kInt64);
  } else if (alias.starts_with("int32_to_f") || alias.starts_with("int64_to_f") ||
             alias.starts_with("bool_to_f")) {
    x = op.Cast(x, DataType::kFloat32);
  } else if (alias != "fp32_to_fp16" && alias != "fp16_to_fp32") {
    Fail(ErrorCode::kUnsupported, "the conversion '{}' is not implemented", alias);
  }
  op.Finish("Out", x);
}

constexpr Rule kRules[] = {
    {"calib", "quantize_levels dequantize_levels scale cast", Calib},
    {"calib_inplace", "quantize_levels dequantize_levels scale cast", Calib},
    {"calib_once", "quantize_levels dequantize_levels scale cast", Calib},
    {"dequantize_linear", "dequantize_linear", Linear},
    {"fake_channel_wise_quantize_abs_max", "fake_channel_wise_quantize_abs_max", FakeQuantize},
    {"fake_channel_wise_quantize_dequantize_abs_max",
     "fake_channel_wise_quantize_dequantize_abs_max", FakeQuantize},
    {"fake_quantize_abs_max", "fake_quantize_abs_max", FakeQuantize},
    {"fake_quantize_dequantize_abs_max", "fake_quantize_dequantize_abs_max", FakeQuantize},
    {"fake_quantize_dequantize_moving_average_abs_max",
     "fake_quantize_dequantize_moving_average_abs_max", FakeQuantize},
    {"fake_quantize_moving_average_abs_max", "fake_quantize_moving_average_abs_max", FakeQuantize},
    {"fake_quantize_range_abs_max", "fake_quantize_range_abs_max", FakeQuantize},
    {"moving_average_abs_max_scale", "", Observer},
    {"quantize_linear", "quantize_linear", Linear},
};

}  // namespace

ValueId QuantizeToInt8(OpImport& op, ValueId x, float scale) {
  if (!(scale > 0)) Fail(ErrorCode::kInvalidModel, "the int8 scale {} is not positive", scale);
  x = EmitLevels(op, x, {.factor = 1 / scale, .low = -127, .high = 127, .half_to_even = false});
  op.scope.units[x] = scale;
  return x;
}

std::span<const Rule> QuantizationRules() { return kRules; }

}  // namespace oarlock::ir
