// The PaddlePaddle 3 ops that become several graph ops, or whose form depends on their operands.
#include <cmath>
#include <numeric>

#include "lite/import/pir/pir_op.h"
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

// PaddlePaddle 3.0, which writes version 1, rounds halves away from zero.
void Round(PirOp& op) { op.Map("round", "X", "Out", op.version() > 1 ? "half_to_even=1" : ""); }

ValueId Product(PirOp& op, ValueId x, ValueId y, bool transpose_y = false) {
  return op.Emit("matmul_v2", {{"X", x}, {"Y", y}}, {{"trans_y", op.context().Bool(transpose_y)}});
}

void Linear(PirOp& op) {
  const ValueId product =
      Product(op, op.Tensor(0), op.Tensor(1), op.attrs().GetAttr<bool>("transpose_weight", false));
  op.Return(op.HasOperand(2) ? op.Binary("elementwise_add", product, op.Tensor(2)) : product);
}

void AddProduct(PirOp& op) {
  const ValueId product =
      op.Scale(Product(op, op.Tensor(1), op.Tensor(2)), op.attrs().GetAttr<double>("alpha"));
  const ValueId addend = op.Scale(op.Tensor(0), op.attrs().GetAttr<double>("beta"));
  op.Return(op.Binary("elementwise_add", product, addend));
}

void MaskedFill(PirOp& op) {
  op.Return(op.Emit("where", {{"Condition", op.Tensor(1)},
                              {"X", op.Cast(op.Tensor(2), op.ResultType())},
                              {"Y", op.Tensor(0)}}));
}

// The rest of the array is the first result, and the member the second.
void PopArray(PirOp& op) {
  const int64_t index = op.attrs().GetAttr<int64_t>("index");
  if (index != 0 && index != -1) {
    Fail(ErrorCode::kUnsupported, "only the first or the last member can be taken from an array");
  }
  Context& context = op.context();
  const ValueId position = op.Fill(DataType::kInt64, static_cast<double>(index));
  op.Return(op.Emit("read_from_array", {{"X", op.Tensor(0)}, {"I", position}}), 1);
  op.Return(op.Emit("slice", {{"Input", op.Tensor(0)}},
                    {{"axes", context.Ints({0})},
                     {"starts", context.Ints({index + 1})},
                     {"ends", context.Ints({index == 0 ? INT32_MAX : -1})}}));
}

void BroadcastTensors(PirOp& op) {
  const std::vector<ValueId>& members = op.operand(0).members;
  ValueId all = op.Fill(DataType::kBool, 1);
  for (const ValueId member : members) {
    all = op.Emit("fill_any_like", {{"X", op.Binary("logical_or", all, member)}},
                  {{"value", op.context().Int(1)}});
  }
  for (size_t index = 0; const ValueId member : members) {
    op.Return(op.Emit("where", {{"Condition", all}, {"X", member}, {"Y", member}}), 0, index++);
  }
}

// As for protobuf models, is_test is not read: Oarlock only infers.
void Dropout(PirOp& op) {
  double kept = 1;
  if (op.attrs().GetAttr<std::string>("mode") != "upscale_in_train") {
    kept -=
        ReadAttribute<double>(op.HasOperand(2) ? op.operand(2).literal : op.attrs().Find("p"), "p");
  }
  op.Return(op.Scale(op.Tensor(0), kept));
}

ValueId Mean(PirOp& op, ValueId x, std::span<const int64_t> axes, bool keep) {
  return op.Emit("reduce_mean", {{"X", x}},
                 {{"dim", op.context().Ints(axes)}, {"keep_dim", op.context().Bool(keep)}});
}

ValueId Variance(PirOp& op) {
  const auto axes = op.attrs().GetAttr<std::vector<int64_t>>("axis");
  const ValueId x = op.Tensor(0);
  const ValueId mean = Mean(op, x, axes, true);
  const ValueId squares = op.Emit("square", {{"X", op.Binary("elementwise_sub", x, mean)}});
  const ValueId biased = Mean(op, squares, axes, op.attrs().GetAttr<bool>("keepdim"));
  const auto size = [&](ValueId of) {
    return op.Cast(op.Emit("size", {{"Input", of}}), op.ResultType());
  };
  const ValueId count = op.Binary("elementwise_div", size(x), size(mean));
  const ValueId freedom = op.Scale(count, 1, -op.attrs().GetAttr<double>("correction"));
  return op.Binary("elementwise_mul", biased, op.Binary("elementwise_div", count, freedom));
}

void RmsNorm(PirOp& op) {
  Shape axes(op.attrs().GetAttr<std::vector<int64_t>>("normalized_shape"));
  std::iota(axes.begin(), axes.end(), -axes.rank());
  const ValueId x = op.Tensor(0);
  const ValueId power = Mean(op, op.Emit("square", {{"X", x}}), axes.dims(), true);
  const ValueId factor =
      op.Emit("rsqrt", {{"X", op.Scale(power, 1, op.attrs().GetAttr<double>("epsilon"))}});
  const ValueId normal = op.Binary("elementwise_mul", x, factor);
  op.Return(op.HasOperand(1) ? op.Binary("elementwise_mul", normal, op.Tensor(1)) : normal);
}

// Where a causal mask's diagonal lies if there are not as many queries as keys.
enum class Diagonal { kFromFirstKey, kToLastKey };

ValueId HideLaterKeys(PirOp& op, ValueId scores, Diagonal diagonal) {
  Context& context = op.context();
  const bool from_first = diagonal == Diagonal::kFromFirstKey;
  ValueId visible = op.Emit("fill_any_like", {{"X", scores}}, {{"value", context.Int(1)}});
  visible = op.Emit("tril_triu", {{"X", visible}}, {{"lower", context.Bool(from_first)}});
  if (!from_first) visible = op.Emit("flip", {{"X", visible}}, {{"axis", context.Ints({2, 3})}});
  return op.Binary("elementwise_add", scores, op.Emit("log", {{"X", visible}}));
}

// The first three operands are the queries, keys and values, as [batch, position, head, feature].
// A negative `scale` stands for the usual one.
void Attend(PirOp& op, size_t mask, double scale, Diagonal diagonal) {
  const auto swap_heads = [&](ValueId x) {
    return op.Emit("transpose2", {{"X", x}}, {{"axis", op.context().Ints({0, 2, 1, 3})}});
  };
  const auto keys_or_values = [&](size_t index) {
    const int64_t heads = op.Dim(0, 2);
    const int64_t shared = op.Dim(index, 2);
    if (shared <= 0 || heads <= shared) return swap_heads(op.Tensor(index));
    return op.Emit("repeat_interleave", {{"X", swap_heads(op.Tensor(index))}},
                   {{"Repeats", op.context().Int(heads / shared)}, {"dim", op.context().Int(1)}});
  };
  if (scale < 0 && op.Dim(0, 3) <= 0) Fail(ErrorCode::kUnsupported, "a head has no declared size");
  if (scale < 0) scale = 1 / std::sqrt(static_cast<double>(op.Dim(0, 3)));

  const ValueId queries = op.Scale(swap_heads(op.Tensor(0)), scale);
  ValueId scores = Product(op, queries, keys_or_values(1), true);
  if (op.HasOperand(mask)) scores = op.Binary("elementwise_add", scores, op.Tensor(mask));
  if (op.attrs().GetAttr<bool>("causal")) scores = HideLaterKeys(op, scores, diagonal);
  const ValueId weights = op.Emit("softmax", {{"X", scores}}, {{"axis", op.context().Int(-1)}});
  op.Return(swap_heads(Product(op, weights, keys_or_values(2))));
}

void FlashAttention(PirOp& op) { Attend(op, 4, -1, Diagonal::kToLastKey); }

void EfficientAttention(PirOp& op) {
  for (const size_t index : {4, 5, 6, 7}) {
    if (op.HasOperand(index)) Fail(ErrorCode::kUnsupported, "packed sequences are not supported");
  }
  Attend(op, 3, op.attrs().GetAttr<double>("scale"), Diagonal::kFromFirstKey);
}

// Operand 1 holds the magnitude that the largest level stands for. Paddle ignores the zero point.
template <bool kQuantizes>
void Requantize(PirOp& op) {
  const DictionaryAttribute attrs = op.attrs();
  if (attrs.GetAttr<bool>("only_observer", false)) return op.Return(op.Scale(op.Tensor(0), 1));
  const double level = std::exp2(attrs.GetAttr<double>("bit_length", 8) - 1) - 1;
  if (attrs.GetAttr<double>("qmax", level) != level) {
    Fail(ErrorCode::kUnsupported, "only symmetric integer quantisation is supported");
  }
  Context& context = op.context();
  const ValueId x =
      op.Emit(kQuantizes ? "elementwise_div" : "elementwise_mul",
              {{"X", op.Cast(op.Tensor(0), op.Type(1))}, {"Y", op.Scale(op.Tensor(1), 1 / level)}},
              {{"axis", context.Int(attrs.GetAttr<int64_t>("quant_axis", 0))}});
  if (!kQuantizes) return op.Return(x);
  const bool to_even = attrs.GetAttr<int64_t>("round_type", 0) == 0;
  const ValueId rounded = op.Emit("round", {{"X", x}}, {{"half_to_even", context.Bool(to_even)}});
  op.Return(op.Emit(
      "clip", {{"X", rounded}},
      {{"min", context.Float(to_even ? -level - 1 : -level)}, {"max", context.Float(level)}}));
}

constexpr std::string_view kAttention = "transpose2 scale matmul_v2 softmax";
constexpr std::string_view kMoments = "reduce_mean elementwise_sub square elementwise_mul";

constexpr PirRewrite kRewrites[] = {
    {"addmm", "matmul_v2 scale elementwise_add", AddProduct},
    {"array_pop", "read_from_array slice", PopArray},
    {"assign_value", "assign_value", AssignValue},
    {"baddbmm", "matmul_v2 scale elementwise_add", AddProduct},
    {"broadcast_tensors", "logical_or fill_any_like where", BroadcastTensors},
    {"dequantize_linear", "cast scale elementwise_mul", Requantize<false>},
    {"dropout", "scale", Dropout},
    {"flash_attn", kAttention, FlashAttention},
    {"full", "fill_constant", Full},
    {"full_int_array", "assign_value", FullIntArray},
    {"linear_v2", "matmul_v2 elementwise_add", Linear},
    {"masked_fill", "cast where", MaskedFill},
    {"memory_efficient_attention", kAttention, EfficientAttention},
    {"quantize_linear", "scale elementwise_div round clip", Requantize<true>},
    {"rms_norm", "square reduce_mean scale rsqrt elementwise_mul", RmsNorm},
    {"round", "round", Round},
    {"std", kMoments, [](PirOp& op) { op.Return(op.Emit("sqrt", {{"X", Variance(op)}})); }},
    {"var", kMoments, [](PirOp& op) { op.Return(Variance(op)); }},
};

}  // namespace

std::span<const PirRewrite> PirRewrites() { return kRewrites; }

}  // namespace oarlock::ir
