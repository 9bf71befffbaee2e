// PaddlePaddle's quantisation ops, and Paddle-Lite's calib, as float arithmetic.
#include "lite/import/paddle/rules.h"

namespace oarlock::ir {
namespace {

// What Paddle adds to a range of zero before it divides by it.
constexpr float kTinyRange = 1e-6F;
constexpr float kZeroRange = 1e-30F;

// The largest magnitudes of a tensor: one in all, or one for each slice along `axis`.
struct Range {
  ValueId value;
  int64_t axis = -1;
};

float LargestLevel(int64_t bits) {
  if (bits < 1 || bits > 16) Fail(ErrorCode::kInvalidModel, "{} is not a bit length", bits);
  return static_cast<float>((1 << (bits - 1)) - 1);
}

float TakeLargestLevel(OpImport& op) { return LargestLevel(op.Take<int64_t>("bit_length", 8)); }

// A single stored range goes into a `scale` node, which delegates fuse.
std::optional<float> StoredNumber(const OpImport& op, ValueId value) {
  const Constant* constant = op.graph().ConstantOf(value);
  if (constant == nullptr || constant->shape().size() != 1) return std::nullopt;
  if (!op.scope.source.file().has_weights()) return std::nullopt;
  return constant->ToFloats()[0];
}

ValueId Clip(OpImport& op, ValueId x, float low, float high) {
  return op.Emit("clip", {{"X", x}},
                 {{"min", op.context().Float(low)}, {"max", op.context().Float(high)}});
}

ValueId Multiply(OpImport& op, ValueId x, ValueId factors, int64_t axis) {
  return op.Emit("elementwise_mul", {{"X", x}, {"Y", factors}}, {{"axis", op.context().Int(axis)}});
}

// round_type 0 rounds half to even and allows one more negative level; 1 rounds half away from 0.
ValueId Quantize(OpImport& op, ValueId x, Range range, float level, int64_t round_type) {
  if (const std::optional<float> number = StoredNumber(op, range.value)) {
    x = op.Scale(x, level * (1 / (*number <= kZeroRange ? *number + kTinyRange : *number)));
  } else {
    const ValueId positive = Clip(op, range.value, kZeroRange, std::numeric_limits<float>::max());
    x = Multiply(op, x, op.Scale(op.Emit("reciprocal", {{"X", positive}}), level), range.axis);
  }
  if (round_type != 0) return Clip(op, op.Emit("round", {{"X", x}}), -level, level);
  x = op.Emit("round", {{"X", x}}, {{"half_to_even", op.context().Bool(true)}});
  return Clip(op, x, -level - 1, level);
}

// For the ops that also take true integers.
ValueId AsFloats(OpImport& op, ValueId x) {
  return op.scope.units.contains(x) ? x : op.Cast(x, DataType::kFloat32);
}

ValueId Dequantize(OpImport& op, ValueId x, Range range, float level) {
  if (const auto number = StoredNumber(op, range.value)) return op.Scale(x, *number / level);
  return Multiply(op, x, op.Scale(range.value, 1 / level), range.axis);
}

Range MeasureRange(OpImport& op, ValueId x, int64_t axis) {
  Context& context = op.context();
  x = op.Emit("abs", {{"X", x}});
  if (axis < 0) {
    return {
        op.Emit("reduce_max", {{"X", x}},
                {{"reduce_all", context.Bool(true)}, {"scalar_as_vector", context.Bool(true)}})};
  }
  if (axis > 1) Fail(ErrorCode::kInvalidModel, "quant_axis is {}, not 0 or 1", axis);
  // Three axes, whatever the rank, with the channels at `axis`.
  const IntsAttribute shape = axis == 0 ? context.Ints({0, 1, -1}) : context.Ints({0, 0, -1});
  x = op.Emit("reshape2", {{"X", x}}, {{"shape", shape}});
  return {op.Emit("reduce_max", {{"X", x}}, {{"dim", context.Ints({1 - axis, 2})}}), axis};
}

void FakeQuantize(OpImport& op) {
  const std::string_view type = op.desc.type();
  const float level = TakeLargestLevel(op);
  const bool by_channel = type.starts_with("fake_channel_wise");
  ValueId x = op.Input("X");
  Range range{op.OptionalInput("InScale"), by_channel ? op.Take<int64_t>("quant_axis", 0) : -1};
  if (type == "fake_channel_wise_quantize_abs_max" && op.Take<bool>("is_test", false)) {
    range.value = op.Read(op.OutputName("OutScale"));
  } else if (range.value == kNoValue) {
    range = MeasureRange(op, x, range.axis);
    if (!op.desc.Output("OutScale").empty()) op.scope.Bind(op.OutputName("OutScale"), range.value);
  }
  x = Quantize(op, x, range, level, op.Take<int64_t>("round_type", 1));
  if (type.find("dequantize") != std::string_view::npos) x = Dequantize(op, x, range, level);
  op.Finish("Out", x);
}

void DequantizeMaxAbs(OpImport& op) {
  ValueId x = op.Input("X");
  if (op.desc.type() == "dequantize_abs_max") x = AsFloats(op, x);
  op.Finish("Out", Dequantize(op, x, {op.Input("Scale")}, op.Take<float>("max_range")));
}

// With two ranges, X is the product of an activation and a weight, and the first is the weight's.
void DequantizeChannels(OpImport& op) {
  const DescRange<std::string_view> ranges = op.desc.Input("Scales");
  const std::span<const int64_t> bits = op.Take<std::vector<int64_t>>("quant_bits", {});
  if (ranges.empty() || ranges.size() > 2 || (!bits.empty() && bits.size() < ranges.size())) {
    Fail(ErrorCode::kInvalidModel, "it has {} Scales and {} quant_bits", ranges.size(),
         bits.size());
  }
  const auto level = [&](size_t i) { return LargestLevel(bits.empty() ? 8 : bits[i]); };
  const int64_t axis = ranges.size() == 1 ? op.Take<int64_t>("quant_axis", 0)
                                          : op.Take<int64_t>("x_num_col_dims", 1);
  ValueId x = op.Input("X");
  x = Dequantize(op, x, {op.Read(ranges[0]), axis}, level(0));
  if (ranges.size() == 2) x = Dequantize(op, x, {op.Read(ranges[1])}, level(1));
  op.Finish("Out", x);
}

// Paddle's kernels do not read ZeroPoint.
void Linear(OpImport& op) {
  ValueId x = op.Input("X");
  if (!op.Take<bool>("only_observer", false)) {
    const float level = TakeLargestLevel(op);
    if (op.Take<float>("qmax", level) != level) {
      Fail(ErrorCode::kUnsupported, "only symmetric integer quantisation is implemented");
    }
    const Range range{op.Input("Scale"), op.Take<int64_t>("quant_axis", 0)};
    if (op.desc.type() == "quantize_linear") {
      x = Quantize(op, x, range, level, op.Take<int64_t>("round_type", 0));
      op.scope.units[x] = 1;  // The scale is dequantize_linear's to apply.
    } else {
      x = Dequantize(op, AsFloats(op, x), range, level);
    }
  }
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

constexpr std::string_view kStored = "scale round clip";
constexpr std::string_view kMeasured =
    "abs reshape2 reduce_max reciprocal elementwise_mul scale round clip";

constexpr Rule kRules[] = {
    {"calib", "scale round clip cast", Calib},
    {"calib_inplace", "scale round clip cast", Calib},
    {"calib_once", "scale round clip cast", Calib},
    {"dequantize_abs_max", "cast scale", DequantizeMaxAbs},
    {"dequantize_linear", "cast scale elementwise_mul", Linear},
    {"fake_channel_wise_dequantize_max_abs", "scale elementwise_mul", DequantizeChannels},
    {"fake_channel_wise_quantize_abs_max", kMeasured, FakeQuantize},
    {"fake_channel_wise_quantize_dequantize_abs_max", kMeasured, FakeQuantize},
    {"fake_dequantize_max_abs", "scale elementwise_mul", DequantizeMaxAbs},
    {"fake_quantize_abs_max", kMeasured, FakeQuantize},
    {"fake_quantize_dequantize_abs_max", kMeasured, FakeQuantize},
    {"fake_quantize_dequantize_moving_average_abs_max", kStored, FakeQuantize},
    {"fake_quantize_moving_average_abs_max", kStored, FakeQuantize},
    {"fake_quantize_range_abs_max", kStored, FakeQuantize},
    {"moving_average_abs_max_scale", "", Observer},
    {"quantize_linear", "scale reciprocal elementwise_mul round clip", Linear},
};

}  // namespace

ValueId QuantizeToInt8(OpImport& op, ValueId x, float scale) {
  if (!(scale > 0)) Fail(ErrorCode::kInvalidModel, "the int8 scale {} is not positive", scale);
  x = Clip(op, op.Emit("round", {{"X", op.Scale(x, 1 / scale)}}), -127, 127);
  op.scope.units[x] = scale;
  return x;
}

std::span<const Rule> QuantizationRules() { return kRules; }

}  // namespace oarlock::ir
