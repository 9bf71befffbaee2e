// The PaddlePaddle 3 ops that become several graph ops, or whose form depends on their operands.
#include <cmath>

#include "lite/ir/import/pir_op.h"

namespace oarlock::ir {
namespace {

bool IsReal(DataType dtype) { return dtype >= DataType::kFloat16; }

// Paddle stores every number of a `full` as a double, and converts it when it runs.
Attribute LiteralOf(Context& context, double number, DataType dtype) {
  if (dtype == DataType::kFloat64) return context.Float(number);
  if (dtype == DataType::kFloat32) return context.Float(static_cast<float>(number));
  if (dtype == DataType::kBool) return context.Int(number != 0 ? 1 : 0);
  if (IsReal(dtype) || !(std::abs(number) < 0x1p63)) return {};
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
  if (!IsReal(op.ResultType())) {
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

void Shape64(PirOp& op) {
  op.Return(op.Cast(op.Emit("shape", {{"Input", op.Tensor(0)}}), DataType::kInt64));
}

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

// A negative index counts from the end.
void ReadArrayMember(PirOp& op) {
  const ValueId length = op.Emit("lod_array_length", {{"X", op.Tensor(0)}});
  const ValueId index = op.Cast(op.Tensor(1), DataType::kInt64);
  const ValueId is_negative = op.Binary("less_than", index, op.Fill(DataType::kInt64, 0));
  const ValueId offset =
      op.Binary("elementwise_mul", op.Cast(is_negative, DataType::kInt64), length);
  op.SetOperand(1, op.Binary("elementwise_add", index, offset));
  op.Map("read_from_array", "X I");
}

constexpr PirRewrite kRewrites[] = {
    {"addmm", "matmul_v2 scale elementwise_add", AddProduct},
    {"assign_value", "assign_value", AssignValue},
    {"baddbmm", "matmul_v2 scale elementwise_add", AddProduct},
    {"full", "fill_constant", Full},
    {"full_int_array", "assign_value", FullIntArray},
    {"linear_v2", "matmul_v2 elementwise_add", Linear},
    {"masked_fill", "cast where", MaskedFill},
    {"shape64", "shape cast", Shape64},
    {"slice_array_dense", "read_from_array", ReadArrayMember},
};

}  // namespace

std::span<const PirRewrite> PirRewrites() { return kRewrites; }

}  // namespace oarlock::ir
