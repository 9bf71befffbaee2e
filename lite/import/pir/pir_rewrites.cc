// The PaddlePaddle 3 ops that become several graph ops, or whose form depends on their operands.
#include <cmath>

#include "lite/import/attention.h"
#include "lite/import/expansions/expansion.h"
#include "lite/import/pir/pir_op.h"
#include "lite/import/resize_form.h"
#include "lite/ops/common/elements.h"

namespace oarlock::ir {
namespace {

// Paddle stores every number of a `full` as a double, and converts it when it runs.
Attribute LiteralOf(Context& context, double number, DataType dtype) {
  if (dtype == DataType::kFloat64) return context.Float(number);
  if (dtype == DataType::kFloat32) return context.Float(static_cast<float>(number));
  if (dtype == DataType::kBool) return context.Int(number != 0 ? 1 : 0);
  if (ops::IsReal(dtype) || !(std::abs(number) < 0x1p63)) return {};
  return context.Int(static_cast<int64_t>(number));
}

void Full(PirOp& op) {
  const Attribute value = op.attrs().Find("value");
  if (const auto flag = value.As<BoolAttribute>()) {
    op.SetAttr("value", op.context().Int(flag.value() ? 1 : 0));
  }
  op.Map("fill_constant", "-");
  if (op.results().empty() || !op.results()[0].dtype) return;  // A complex number is no literal.
  if (Shape(op.attrs().GetAttr<std::vector<int64_t>>("shape")).size() != 1) return;
  op.SetLiteral(LiteralOf(op.context(), op.attrs().GetAttr<double>("value"), op.ResultType()));
}

// The numbers in the attribute "values", which files store in any width, as integers.
std::vector<int64_t> IntegerValues(const PirOp& op) {
  const Attribute values = op.attrs().Find("values");
  if (const auto integers = values.As<IntsAttribute>()) {
    return {integers.values().begin(), integers.values().end()};
  }
  const auto reals = ReadAttribute<std::vector<double>>(values, "values");
  const Shape shape = {static_cast<int64_t>(reals.size())};
  return Constant::Copy(DataType::kFloat64, shape, reals.data())->ToInts();
}

void AssignValue(PirOp& op) {
  if (!ops::IsReal(op.ResultType())) {
    const std::vector<int64_t> integers = IntegerValues(op);
    op.SetAttr("values", op.context().Ints(integers));
    op.SetLiteral(integers.size() == 1 ? op.context().Int(integers[0]) : op.attrs().Find("values"));
  }
  op.Map("assign_value", "-");
}

void FullIntArray(PirOp& op) {
  const auto values = op.attrs().GetAttr<std::vector<int64_t>>("value");
  op.SetAttr("value", {});
  op.SetAttr("values", op.context().Ints(values));
  op.SetAttr("shape", op.context().Ints({static_cast<int64_t>(values.size())}));
  AssignValue(op);
}

void Resize(PirOp& op, std::string_view type) {
  if (op.version() >= 4) MarkResizeOfPaddle33(op, type.substr(0, type.find('_')));
  op.Map(type, "X OutSize SizeTensor Scale", "Out", "data_format>data_layout -interp_method");
}

// PaddlePaddle 3.1, which writes version 2, narrowed the distance within which reals are equal.
void Equality(PirOp& op, std::string_view type) {
  if (op.version() > 1) op.SetAttr("tolerance", op.context().Float(1e-15));
  op.Map(type, "X^ Y^");
}

// X may hold true integers.
void DequantizeLinear(PirOp& op) {
  const ValueId x = op.Type(0) == op.Type(1) ? op.Tensor(0) : op.Cast(op.Tensor(0), op.Type(1));
  op.Return(op.Emit("dequantize_linear", {{"X", x}, {"Scale", op.Tensor(1)}}, op.TakeRest(), "Y"));
}

// Only Paddle Inference's passes write it.
void FullyConnected(PirOp& op) {
  ValueId y = op.Emit("mul", {{"X", op.Tensor(0)}, {"Y", op.Tensor(1)}},
                      {{"x_num_col_dims", op.context().Int(op.Take<int64_t>("in_num_col_dims"))}});
  if (op.HasOperand(2)) y = op.Binary("elementwise_add", y, op.Reshape(op.Tensor(2), {-1}));
  if (op.attrs().GetAttr<std::string>("activation_type", "") == "relu") {
    y = op.Unary(op.Take<std::string>("activation_type"), y);
  }
  op.Return(ApplyPostOps(op, y));
}

void MaskedFill(PirOp& op) {
  op.Return(op.Emit("where", {{"Condition", op.Tensor(1)},
                              {"X", op.Cast(op.Tensor(2), op.ResultType())},
                              {"Y", op.Tensor(0)}}));
}

ValueId Variance(PirOp& op) {
  const auto axes = op.Take<std::vector<int64_t>>("axis");
  const ValueId x = op.Tensor(0);
  const ValueId mean = op.Mean(x, axes, true);
  const ValueId squares = op.Emit("square", {{"X", op.Binary("elementwise_sub", x, mean)}});
  const ValueId biased = op.Mean(squares, axes, op.Take<bool>("keepdim"));
  const auto size = [&](ValueId of) {
    return op.Cast(op.Emit("size", {{"Input", of}}), op.ResultType());
  };
  const ValueId count = op.Binary("elementwise_div", size(x), size(mean));
  const ValueId freedom = op.Scale(count, 1, -op.Take<double>("correction"));
  return op.Binary("elementwise_mul", biased, op.Binary("elementwise_div", count, freedom));
}

void RmsNorm(PirOp& op) {
  const int64_t axes = Shape(op.Take<std::vector<int64_t>>("normalized_shape")).rank();
  op.Return(op.Emit(
      "rms_normalize", {{"X", op.Tensor(0)}, {"Scale", op.HasOperand(1) ? op.Tensor(1) : kNoValue}},
      op.context().Dictionary({{"begin_norm_axis", op.context().Int(-axes)},
                               {"epsilon", op.context().Float(op.Take<double>("epsilon"))}}),
      "Y"));
}

std::array<AttentionInput, 3> AttentionInputs(const PirOp& op) {
  const auto read = [&](size_t index) {
    return AttentionInput{op.Tensor(index), op.operand(index).shape};
  };
  return {read(0), read(1), read(2)};
}

void Flash(PirOp& op) {
  op.Return(FlashAttention(op, AttentionInputs(op), op.HasOperand(4) ? op.Tensor(4) : kNoValue));
}

void Efficient(PirOp& op) {
  for (const size_t index : {4, 5, 6, 7}) {
    if (op.HasOperand(index)) Fail(ErrorCode::kUnsupported, "packed sequences are not supported");
  }
  op.Return(
      EfficientAttention(op, AttentionInputs(op), op.HasOperand(3) ? op.Tensor(3) : kNoValue));
}

constexpr std::string_view kMoments = "reduce_mean elementwise_sub square elementwise_mul";

constexpr PirRewrite kRewrites[] = {
    {"assign_value", "assign_value", AssignValue},
    {"bicubic_interp", "bicubic_interp_v2", [](PirOp& op) { Resize(op, "bicubic_interp_v2"); }},
    {"bilinear_interp", "bilinear_interp_v2", [](PirOp& op) { Resize(op, "bilinear_interp_v2"); }},
    {"dequantize_linear", "dequantize_linear", DequantizeLinear},
    {"equal", "equal", [](PirOp& op) { Equality(op, "equal"); }},
    {"fc", "mul elementwise_add", FullyConnected},
    {"flash_attn", kAttention, Flash},
    {"full", "fill_constant", Full},
    {"full_int_array", "assign_value", FullIntArray},
    {"linear_interp", "linear_interp_v2", [](PirOp& op) { Resize(op, "linear_interp_v2"); }},
    {"masked_fill", "cast where", MaskedFill},
    {"memory_efficient_attention", kAttention, Efficient},
    {"nearest_interp", "nearest_interp_v2", [](PirOp& op) { Resize(op, "nearest_interp_v2"); }},
    {"not_equal", "not_equal", [](PirOp& op) { Equality(op, "not_equal"); }},
    {"rms_norm", "rms_normalize", RmsNorm},
    {"std", kMoments, [](PirOp& op) { op.Return(op.Emit("sqrt", {{"X", Variance(op)}})); }},
    {"trilinear_interp", "trilinear_interp_v2",
     [](PirOp& op) { Resize(op, "trilinear_interp_v2"); }},
    {"var", kMoments, [](PirOp& op) { op.Return(Variance(op)); }},
};

}  // namespace

std::span<const PirRewrite> PirRewrites() { return kRewrites; }

}  // namespace oarlock::ir
