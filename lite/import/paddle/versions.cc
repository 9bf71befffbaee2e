// Ops whose meaning changed between releases of PaddlePaddle. A file means what the release that
// wrote it computed, and the graph's ops mean what 2.6.2 computes.
#include "lite/import/paddle/rules.h"
#include "model_parser/base/paddle_types.h"

namespace oarlock::ir {
namespace {

bool IsFluid(const OpImport& op) { return op.scope.source.IsBefore(2'000'000); }

// Paddle 1 calls the axes of flip and roll `dims`.
void WithAxes(OpImport& op) {
  op.RenameAttr("dims", "axis");
  op.Keep(op.new_type());
}

void FloorDivide(OpImport& op) {
  if (!op.scope.source.IsBefore(2'005'000)) return op.Keep("elementwise_floordiv");
  op.Finish("Out", op.Unary("trunc", op.Emit(op.Copy("elementwise_div"), "Out")));
}

// In Paddle 1 a remainder of integers has the sign of the dividend.
void Remainder(OpImport& op) {
  if (IsFluid(op)) op.SetAttr("truncate_integers", op.context().Bool(true));
  op.Keep("elementwise_mod");
}

// Paddle 1 gives max(x, alpha x), which differs if alpha is above 1.
void LeakyRelu(OpImport& op) {
  if (!IsFluid(op) || op.attrs().GetAttr<double>("alpha", 0) <= 1) return op.Keep("leaky_relu");
  const ValueId x = op.Input("X");
  op.Finish("Out", op.Binary("elementwise_max", x, op.Scale(x, op.Take<double>("alpha"))));
}

// Paddle 1 gives x once if it is above the threshold and once more if it is below its negation.
void HardShrink(OpImport& op) {
  const auto threshold = op.attrs().GetAttr<double>("threshold", 0);
  if (!IsFluid(op) || threshold >= 0) return op.Keep("hard_shrink");
  const ValueId x = op.Input("X");
  const auto above = [&](ValueId y) {
    return op.Emit("thresholded_relu", {{"X", y}}, op.TakeAll({"threshold"}));
  };
  const ValueId high = above(x);
  op.Finish("Out", op.Binary("elementwise_sub", high, above(op.Scale(x, -1))));
}

// Whether a window can reach beyond the input by more than the padding at its start.
bool MayOverhang(DictionaryAttribute attrs) {
  const auto paddings = attrs.GetAttr<std::vector<int64_t>>("paddings", {});
  return attrs.GetAttr<bool>("ceil_mode", false) || paddings.size() > 3 ||
         attrs.GetAttr<std::string>("padding_algorithm", "") == "SAME";
}

// In Paddle 1, an average that counts the padding always divides by the size of the whole window.
void Pool(OpImport& op) {
  if (IsFluid(op) && !op.attrs().GetAttr<bool>("exclusive", true) && MayOverhang(op.attrs()) &&
      op.attrs().GetAttr<std::string>("pooling_type", "") == "avg") {
    op.SetAttr("divide_by_window", op.context().Bool(true));
  }
  op.Keep(op.new_type());
}

// Sets the attribute that names the output's type to the declared one, unless the op has it.
void KeepDeclaredType(OpImport& op, std::string_view attr, DataType old_type) {
  if (op.DeclaredType("Out") == old_type && op.scope.source.IsBefore(2'006'000) &&
      op.attrs().GetAttr<int64_t>(attr, -1) < 0) {
    op.SetAttr(attr, op.context().Int(ToPaddleType(old_type)));
  }
  op.Keep(op.new_type());
}

// A sum of int32 or of bools had that type, and is now int64.
void Sum(OpImport& op) {
  const bool is_bool = op.DeclaredType("Out") == DataType::kBool;
  KeepDeclaredType(op, "out_dtype", is_bool ? DataType::kBool : DataType::kInt32);
}

// Before 2.6 the result of an integer is cut to an integer.
void Exp(OpImport& op) {
  const std::optional<DataType> dtype = op.DeclaredType("Out");
  const bool is_integer = dtype == DataType::kInt32 || dtype == DataType::kInt64;
  if (!is_integer || !op.scope.source.IsBefore(2'006'000)) return op.Keep("exp");
  op.Finish("Out", op.Cast(op.Unary("exp", op.Cast(op.Input("X"), DataType::kFloat64)), *dtype));
}

// Before 2.5 an index into all the elements has the shape [1], even with `keepdims`.
void ArgExtreme(OpImport& op) {
  if (op.scope.source.IsBefore(2'005'000) && op.attrs().GetAttr<bool>("flatten", false)) {
    op.SetAttr("keepdims", op.context().Bool(false));
  }
  op.Keep(op.new_type());
}

// For an op that is taken apart, and so has no row of its own to say that it can give one number.
void KeepScalarForm(OpImport& op) {
  Node node = op.Copy(op.desc.type());
  node.attrs = op.WithScalarForm(node.attrs, "Out");
  op.Keep(std::move(node));
}

// Before 2.5 a single matrix gives a vector, whatever the file declares.
void Determinant(OpImport& op) {
  if (op.scope.source.IsBefore(2'005'000)) op.SetAttr("scalar_as_vector", op.context().Bool(true));
  op.Keep(op.new_type());
}

void LayerNorm(OpImport& op) {
  const auto declared = op.DeclaredShape("Mean");
  if (declared && declared->size() == 1) op.SetAttr("flat_statistics", op.context().Bool(true));
  op.Keep("layer_norm");
}

// Paddle 3.1 and later round halves to even.
void Round(OpImport& op) {
  if (!op.scope.source.IsBefore(3'001'000)) op.SetAttr("half_to_even", op.context().Bool(true));
  op.Keep("round");
}

// Paddle 3.1 narrowed the distance within which real numbers are equal.
void Equality(OpImport& op) {
  if (!op.scope.source.IsBefore(3'001'000)) op.SetAttr("tolerance", op.context().Float(1e-15));
  op.Keep(op.new_type());
}

// Going backwards, an end of -1 lay before the first element. In Paddle 3 it is the last one.
void StridedSlice(OpImport& op) {
  if (!op.scope.source.IsBefore(3'000'000)) op.SetAttr("python_ends", op.context().Bool(true));
  op.Keep(op.new_type());
}

// The name of the list that holds the numbers of a tensor of this type.
std::string_view ListFor(DataType dtype) {
  if (dtype == DataType::kFloat32) return "fp32_values";
  if (dtype == DataType::kFloat64) return "fp64_values";
  if (dtype == DataType::kFloat16) return "fp16_values";
  if (dtype == DataType::kInt64) return "int64_values";
  return dtype == DataType::kBool ? "bool_values" : "int32_values";
}

// These ops once had a list of numbers for each type, and `dtype` chooses among them. A type that
// had no list of its own borrowed another's.
void ChooseValues(OpImport& op) {
  const DataType dtype =
      FromPaddleType(op.attrs().GetAttr<int64_t>("dtype", ToPaddleType(DataType::kFloat32)));
  Attribute values;
  for (const std::string_view name : std::initializer_list<std::string_view>{
           "values", ListFor(dtype), "fp32_values", "int32_values", "int64_values", "fp64_values",
           "fp16_values", "bool_values"}) {
    const Attribute list = op.TakeAttribute(name);
    if (!values && list && list.storage()->count > 0) values = list;
  }
  op.SetAttr("values", values);
}

void AssignValue(OpImport& op) {
  ChooseValues(op);
  op.Keep("assign_value");
}

void SetValue(OpImport& op) {
  ChooseValues(op);
  StridedSlice(op);
}

constexpr Rule kRules[] = {
    {"arg_max", "arg_max", ArgExtreme},
    {"arg_min", "arg_min", ArgExtreme},
    {"assign_value", "assign_value", AssignValue},
    {"determinant", "determinant", Determinant},
    {"dist", "dist", KeepScalarForm},
    {"elementwise_floordiv", "elementwise_floordiv elementwise_div trunc", FloorDivide},
    {"elementwise_mod", "elementwise_mod", Remainder},
    {"equal", "equal", Equality},
    {"exp", "exp cast", Exp},
    {"flip", "flip", WithAxes},
    {"hard_shrink", "hard_shrink", HardShrink},
    {"identity_loss", "identity_loss", KeepScalarForm},
    {"l1_norm", "l1_norm", KeepScalarForm},
    {"layer_norm", "layer_norm", LayerNorm},
    {"leaky_relu", "leaky_relu", LeakyRelu},
    // Paddle 1 gives the type of the bounds.
    {"linspace", "linspace",
     [](OpImport& op) { KeepDeclaredType(op, "dtype", DataType::kFloat64); }},
    {"not_equal", "not_equal", Equality},
    {"pool2d", "pool2d", Pool},
    {"pool3d", "pool3d", Pool},
    {"reduce_sum", "reduce_sum", Sum},
    {"roll", "roll", WithAxes},
    {"round", "round", Round},
    {"set_value", "set_value", SetValue},
    {"slogdeterminant", "slogdeterminant", Determinant},
    {"strided_slice", "strided_slice", StridedSlice},
};

}  // namespace

std::span<const Rule> VersionRules() { return kRules; }

}  // namespace oarlock::ir
