// PaddlePaddle's quantisation ops. A quantised tensor holds whole numbers, the *levels*, which
// Paddle keeps as floats. Its *range* is the magnitude that the largest level stands for.
#include "lite/import/expansions/quantization.h"

#include <algorithm>
#include <array>

#include "lite/import/expansions/expansion.h"

namespace oarlock::ir {
namespace {

// Paddle adds kTinyRange to a range of kZeroRange or less before it divides by it.
constexpr float kTinyRange = 1e-6F;
constexpr float kZeroRange = 1e-30F;

// One range for a whole tensor, or one for each slice along `axis`.
struct Range {
  ValueId value;
  int64_t axis = -1;
  bool measured = false;  // It was computed from the tensor, and so is not negative.
};

float LargestLevel(int64_t bits) {
  if (bits < 1 || bits > 16) Fail(ErrorCode::kInvalidModel, "{} is not a bit length", bits);
  return static_cast<float>((1 << (bits - 1)) - 1);
}

float TakeLargestLevel(Expansion& op) { return LargestLevel(op.Take<int64_t>("bit_length", 8)); }

// Empty unless the ranges are a weight. For a whole tensor, Paddle reads only the first.
std::vector<float> StoredRanges(const Expansion& op, Range range) {
  const Constant* constant = op.graph().ConstantOf(range.value);
  if (constant == nullptr || !op.file().has_weights()) return {};
  std::vector<float> ranges = constant->ToFloats();
  if (range.axis < 0 && ranges.size() > 1) ranges.resize(1);
  return ranges;
}

// Paddle reads the ranges as a flat list, and its own quantiser stores them as [1, C].
ValueId FlatRanges(Expansion& op, Range range) {
  return op.Reshape(range.value, range.axis < 0 ? Shape{} : Shape{-1});
}

// As Paddle, it tests the lower bound first, which shows when a range is negative.
ValueId ClipToRange(Expansion& op, ValueId x, Range range) {
  const ValueId high = FlatRanges(op, range);
  const ValueId low = op.Scale(high, -1);
  const ValueId is_low = op.Binary("less_than", x, low, range.axis);
  const ValueId raised = op.Binary("elementwise_max", x, low, range.axis);
  const ValueId lowered = op.Binary("elementwise_min", x, high, range.axis);
  return op.Emit("where", {{"Condition", is_low}, {"X", raised}, {"Y", lowered}});
}

// round_type 0 rounds half to even and allows one more negative level; 1 rounds half away from 0.
ValueId Quantize(Expansion& op, ValueId x, Range range, float level, int64_t round_type) {
  const std::vector<float> stored = StoredRanges(op, range);
  const bool may_be_negative = stored.empty() ? !range.measured : std::ranges::min(stored) < 0;
  if (round_type != 0 && may_be_negative) x = ClipToRange(op, x, range);
  ops::Quantizer quantizer{1, round_type == 0 ? -level - 1 : -level, level, round_type == 0};
  if (stored.size() == 1) {
    quantizer.factor = level * (1 / (stored[0] <= kZeroRange ? stored[0] + kTinyRange : stored[0]));
    return EmitLevels(op, x, quantizer);
  }
  const ValueId ranges = FlatRanges(op, range);
  const ValueId is_zero = op.Binary("less_equal", ranges, op.Fill(DataType::kFloat32, kZeroRange));
  const ValueId divisors = op.Binary("elementwise_add", ranges,
                                     op.Scale(op.Cast(is_zero, DataType::kFloat32), kTinyRange));
  const ValueId factors = op.Scale(op.Unary("reciprocal", divisors), level);
  return EmitLevels(op, x, quantizer, factors, range.axis);
}

// A weight that is declared as floats may be stored as integers.
ValueId Dequantize(Expansion& op, ValueId x, Range range, float level) {
  const std::vector<float> stored = StoredRanges(op, range);
  if (stored.size() == 1) {
    return op.Emit("dequantize_levels", {{"X", x}},
                   {{"scale", op.context().Float(stored[0] / level)}});
  }
  return op.Emit("dequantize_levels",
                 {{"X", x}, {"Scale", op.Scale(FlatRanges(op, range), 1 / level)}},
                 {{"axis", op.context().Int(range.axis)}});
}

Range MeasureRange(Expansion& op, ValueId x, int64_t axis) {
  if (axis > 1) Fail(ErrorCode::kInvalidModel, "quant_axis is {}, not 0 or 1", axis);
  // Three axes, whatever the rank, with the channels at `axis`.
  const Shape shape = axis < 0 ? Shape{1, 1, -1} : axis == 0 ? Shape{0, 1, -1} : Shape{0, 0, -1};
  const ValueId magnitudes = op.Reshape(op.Unary("abs", x), shape);
  const IntsAttribute others = op.context().Ints({axis == 1 ? 0 : 1, 2});
  return {op.Emit("reduce_max", {{"X", magnitudes}}, {{"dim", others}}), axis, true};
}

void FakeQuantize(Expansion& op) {
  op.IgnoreInputs({"InAccum", "InState", "Iter"});
  const float level = TakeLargestLevel(op);
  const bool by_channel = op.type().starts_with("fake_channel_wise");
  ValueId x = op.Input("X");
  Range range{op.OptionalInput("InScale"), by_channel ? op.Take<int64_t>("quant_axis", 0) : -1};
  if (range.value == kNoValue) range = MeasureRange(op, x, range.axis);
  x = Quantize(op, x, range, level, op.Take<int64_t>("round_type", 1));
  if (op.type().find("dequantize") != std::string_view::npos) x = Dequantize(op, x, range, level);
  op.Give("Out", x);
  op.Give("OutScale", range.value);
}

void DequantizeMaxAbs(Expansion& op) {
  ValueId x = op.Input("X");
  if (op.type() == "dequantize_abs_max" && op.graph().ConstantOf(x) == nullptr)
    x = op.Cast(x, DataType::kFloat32);
  op.Give("Out", Dequantize(op, x, {op.Input("Scale")}, op.Take<float>("max_range")));
}

// With two ranges, X is the product of an activation and a weight, and the first is the weight's.
void DequantizeChannels(Expansion& op) {
  const std::vector<ValueId> ranges = op.Inputs("Scales");
  const std::span<const int64_t> bits = op.Take<std::vector<int64_t>>("quant_bits", {});
  if (ranges.empty() || ranges.size() > 2 || (!bits.empty() && bits.size() < ranges.size())) {
    Fail(ErrorCode::kInvalidModel, "it has {} Scales and {} quant_bits", ranges.size(),
         bits.size());
  }
  const auto level = [&](size_t i) { return LargestLevel(bits.empty() ? 8 : bits[i]); };
  const std::array axes = {op.Take<int64_t>("quant_axis", 0),
                           op.Take<int64_t>("x_num_col_dims", 1)};
  ValueId x = Dequantize(op, op.Input("X"), {ranges[0], axes[ranges.size() - 1]}, level(0));
  if (ranges.size() == 2) x = Dequantize(op, x, {ranges[1]}, level(1));
  op.Give("Out", x);
}

// X must hold floats. Paddle's kernels read neither ZeroPoint nor qmin.
void Linear(Expansion& op) {
  op.IgnoreInputs({"ZeroPoint", "InAccum", "InState"});
  const float level = TakeLargestLevel(op);
  if (op.Take<float>("qmax", level) != level) {
    Fail(ErrorCode::kUnsupported, "only symmetric integer quantisation is implemented");
  }
  const ValueId x = op.Input("X");
  const Range range{op.Input("Scale"), op.Take<int64_t>("quant_axis", 0)};
  const auto round_type = op.Take<int64_t>("round_type", 0);
  if (op.Take<bool>("only_observer", false)) return op.Give("Y", x);
  op.Give("Y", op.type() == "quantize_linear" ? Quantize(op, x, range, level, round_type)
                                              : Dequantize(op, x, range, level));
}

constexpr std::string_view kStored = "quantize_levels dequantize_levels";
constexpr std::string_view kMeasured =
    "abs reshape2 reduce_max reciprocal scale quantize_levels dequantize_levels";

constexpr ExpansionRule kRules[] = {
    {"dequantize_abs_max", "cast dequantize_levels", DequantizeMaxAbs},
    {"dequantize_linear", "scale dequantize_levels", Linear},
    {"fake_channel_wise_dequantize_max_abs", "scale dequantize_levels", DequantizeChannels},
    {"fake_channel_wise_quantize_abs_max", kMeasured, FakeQuantize},
    {"fake_channel_wise_quantize_dequantize_abs_max", kMeasured, FakeQuantize},
    {"fake_dequantize_max_abs", "scale dequantize_levels", DequantizeMaxAbs},
    {"fake_quantize_abs_max", kMeasured, FakeQuantize},
    {"fake_quantize_dequantize_abs_max", kMeasured, FakeQuantize},
    {"fake_quantize_dequantize_moving_average_abs_max", kStored, FakeQuantize},
    {"fake_quantize_moving_average_abs_max", kStored, FakeQuantize},
    {"fake_quantize_range_abs_max", kStored, FakeQuantize},
    {"quantize_linear", "scale reciprocal quantize_levels dequantize_levels", Linear},
};

}  // namespace

ValueId EmitLevels(OpBuilder& op, ValueId x, const ops::Quantizer& quantizer, ValueId factors,
                   int64_t axis) {
  Context& context = op.context();
  if (quantizer.high > INT8_MAX) {
    x = factors != kNoValue ? op.Binary("elementwise_mul", x, factors, axis)
                            : op.Scale(x, quantizer.factor);
    x = op.Emit("round", {{"X", x}}, {{"half_to_even", context.Bool(quantizer.half_to_even)}});
    return op.Clip(x, quantizer.low, quantizer.high);
  }
  x = op.Emit("quantize_levels", {{"X", x}, {"Scale", factors}},
              {{"scale", context.Float(quantizer.factor)},
               {"axis", context.Int(axis)},
               {"low", context.Int(static_cast<int64_t>(quantizer.low))},
               {"high", context.Int(static_cast<int64_t>(quantizer.high))},
               {"half_to_even", context.Bool(quantizer.half_to_even)}});
  return op.Unary("dequantize_levels", x);
}

std::span<const ExpansionRule> QuantizationExpansions() { return kRules; }

}  // namespace oarlock::ir
