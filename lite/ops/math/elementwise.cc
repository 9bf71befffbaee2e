// Arithmetic, comparisons and logic on tensors that are broadcast against each other.
#include <algorithm>
#include <cmath>
#include <functional>

#include "lite/ops/common/arguments.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/elements.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// As in Paddle 3, a 0-D operand does not widen a tensor of its own kind.
DataType OperandType(DataType x, bool x_is_scalar, DataType y, bool y_is_scalar) {
  const bool same_kind = IsReal(x) == IsReal(y) && std::min(x, y) != DataType::kBool;
  if (same_kind && x_is_scalar != y_is_scalar) return x_is_scalar ? y : x;
  return CommonType(x, y);
}

DataType OperandType(const Tensor& x, const Tensor& y) {
  return OperandType(x.dtype, x.rank() == 0, y.dtype, y.rank() == 0);
}

// Two inputs and the output that they are broadcast to.
struct Pair {
  Pair(OpContext& context, Name x_slot = "X", Name y_slot = "Y")
      : op(context),
        x(op.Input(x_slot)),
        y(op.Input(y_slot)),
        type(OperandType(x, y)),
        shapes(op.Keep(
            [&] { return BroadcastShapes(x.shape, y.shape, op.Attr<int64_t>("axis", -1)); })) {}

  StridedWalk Walk() const {
    return {shapes.out,
            {BroadcastStrides(shapes.x, shapes.out), BroadcastStrides(shapes.y, shapes.out)}};
  }

  // Declares the output, and fills it with `function` of the inputs, which it gets as T.
  template <typename Types, typename Function>
  void Map(DataType working, DataType result, Function function) const {
    Tensor& out = op.Output("Out", result, shapes.out);
    VisitDataType<Types>(working, [&]<typename T>() {
      if (!op.computing()) return;
      using Result = decltype(function(T{}, T{}));
      FillAs<Result>(op, out, [&](Result* z) {
        Combine(Walk(), ElementsAs<T>(op, x), ElementsAs<T>(op, y), z, function);
      });
    });
  }

  template <typename T, typename Result, typename Function>
  static void Combine(StridedWalk walk, const T* a, const T* b, Result* z, Function function) {
    const int64_t length = walk.length();
    const int64_t a_step = walk.step(0);
    const int64_t b_step = walk.step(1);
    for (; !walk.done(); walk.Next(), z += length) {
      const T* left = a + walk.offset(0);
      const T* right = b + walk.offset(1);
      for (int64_t i = 0; i < length; ++i) z[i] = function(left[i * a_step], right[i * b_step]);
    }
  }

  OpContext& op;
  const Tensor& x;
  const Tensor& y;
  DataType type;
  Broadcast shapes;
};

// Integers are rounded towards zero.
template <typename T>
T Quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    Require(b != 0, "an integer is divided by zero");
    if (b == -1) return Minus<T>(0, a);
  }
  return a / b;
}

// It has the sign of the dividend.
template <typename T>
T TruncatedModulo(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return Minus(a, Times(Quotient(a, b), b));
  } else {
    return std::fmod(a, b);
  }
}

// It has the sign of the divisor.
template <typename T>
T Modulo(T a, T b) {
  const T rest = TruncatedModulo(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <typename T>
T FloorQuotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return Quotient(a, b) - ((a < 0) != (b < 0) && Modulo(a, b) != 0);
  } else {
    return b == 0 ? a / b : std::round((a - Modulo(a, b)) / b);
  }
}

constexpr auto kAdd = [](auto a, auto b) { return Plus(a, b); };
constexpr auto kSubtract = [](auto a, auto b) { return Minus(a, b); };
constexpr auto kMultiply = [](auto a, auto b) { return Times(a, b); };
constexpr auto kDivide = [](auto a, auto b) { return Quotient(a, b); };
constexpr auto kFloorDivide = [](auto a, auto b) { return FloorQuotient(a, b); };
constexpr auto kModulo = [](auto a, auto b) { return Modulo(a, b); };
constexpr auto kTruncatedModulo = [](auto a, auto b) { return TruncatedModulo(a, b); };
constexpr auto kPower = [](auto a, auto b) { return b == 2 ? Times(a, a) : Power(a, b); };
constexpr auto kMax = [](auto a, auto b) { return Larger(a, b); };
constexpr auto kMin = [](auto a, auto b) { return Smaller(a, b); };
constexpr auto kMaxNumber = [](auto a, auto b) { return a < b || std::isnan(a) ? b : a; };
constexpr auto kMinNumber = [](auto a, auto b) { return b < a || std::isnan(a) ? b : a; };

template <typename Function, typename Types = WorkingTypes>
void Arithmetic(OpContext& op) {
  const Pair pair(op);
  pair.Map<Types>(WorkingType(pair.type), pair.type, Function{});
}

void Remainder(OpContext& op) {
  const bool truncates = op.Attr<bool>("truncate_integers", false) &&
                         !IsReal(OperandType(op.Input("X"), op.Input("Y")));
  truncates ? Arithmetic<decltype(kTruncatedModulo), IntegerTypes>(op)
            : Arithmetic<decltype(kModulo)>(op);
}

template <typename Function>
void Compare(OpContext& op) {
  const Pair pair(op);
  pair.Map<WorkingTypes>(WorkingType(pair.type), DataType::kBool, Function{});
}

// Paddle takes real numbers for equal if they are closer than a tolerance.
template <bool kWanted>
void CompareEqual(OpContext& op) {
  const Pair pair(op);
  const auto tolerance = op.Attr<double>("tolerance", 1e-8);
  pair.Map<WorkingTypes>(WorkingType(pair.type), DataType::kBool, [=]<typename T>(T a, T b) {
    if constexpr (std::is_floating_point_v<T>) {
      return (a == b || std::abs(static_cast<double>(a - b)) < tolerance) == kWanted;
    } else {
      return (a == b) == kWanted;
    }
  });
}

template <typename Function>
void Logic(OpContext& op) {
  Pair(op).Map<TypeList<bool>>(DataType::kBool, DataType::kBool, Function{});
}

void Atan2(OpContext& op) {
  const Pair pair(op, "X1", "X2");
  const DataType type = IsReal(pair.type) ? pair.type : DataType::kFloat64;
  pair.Map<RealTypes>(WorkingType(type), type, [](auto a, auto b) { return std::atan2(a, b); });
}

template <typename Function>
void Predicate(OpContext& op) {
  const Tensor& x = op.Input("X");
  Tensor& out = op.Output("Out", DataType::kBool, x.shape);
  if (!op.computing()) return;
  VisitDataType<WorkingTypes>(WorkingType(x.dtype), [&]<typename T>() {
    const T* in = ElementsAs<T>(op, x);
    std::transform(in, in + x.size(), out.data<bool>(), Function{});
  });
}

constexpr auto kIsNan = [](auto x) { return std::isnan(x); };
constexpr auto kIsInfinite = [](auto x) { return std::isinf(x); };
constexpr auto kIsFinite = [](auto x) { return std::isfinite(x); };

void BitwiseNot(OpContext& op) {
  const Tensor& x = op.Input("X");
  if (x.dtype == DataType::kBool) {
    Predicate<std::logical_not<>>(op);
    return;
  }
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!op.computing()) return;
  Compute<IntegerTypes>(op, x, out, [&](const auto* in, auto* result) {
    std::transform(in, in + x.size(), result, std::bit_not<>());
  });
}

// Broadcasts the inputs in three slots, and fills Out with `function` of them.
template <typename First, typename T, typename Function>
void Map3(OpContext& op, const Tensor& first, const Tensor& x, const Tensor& y, Tensor& out,
          Function function) {
  const auto* a = ElementsAs<First>(op, first);
  const T* b = ElementsAs<T>(op, x);
  const T* c = ElementsAs<T>(op, y);
  StridedWalk walk(out.shape,
                   {BroadcastStrides(first.shape, out.shape), BroadcastStrides(x.shape, out.shape),
                    BroadcastStrides(y.shape, out.shape)});
  FillAs<T>(op, out, [&](T* z) {
    for (; !walk.done(); walk.Next()) {
      for (int64_t i = 0; i < walk.length(); ++i) {
        *z++ = function(a[walk.offset(0) + i * walk.step(0)], b[walk.offset(1) + i * walk.step(1)],
                        c[walk.offset(2) + i * walk.step(2)]);
      }
    }
  });
}

Tensor& Output3(OpContext& op, const Tensor& first, const Tensor& x, const Tensor& y) {
  return op.Output("Out", OperandType(x, y),
                   BroadcastShapes(first.shape, BroadcastShapes(x.shape, y.shape).out).out);
}

void Where(OpContext& op) {
  const Tensor& condition = op.Input("Condition");
  const Tensor& x = op.Input("X");
  const Tensor& y = op.Input("Y");
  Tensor& out = Output3(op, condition, x, y);
  if (!op.computing()) return;
  VisitDataType<WorkingTypes>(WorkingType(out.dtype), [&]<typename T>() {
    Map3<bool, T>(op, condition, x, y, out, [](bool pick, T a, T b) { return pick ? a : b; });
  });
}

void Lerp(OpContext& op) {
  const Tensor& weight = op.Input("Weight");
  const Tensor& x = op.Input("X");
  const Tensor& y = op.Input("Y");
  Tensor& out = Output3(op, weight, x, y);
  if (!op.computing()) return;
  VisitDataType<RealTypes>(WorkingType(out.dtype), [&]<typename T>() {
    Map3<T, T>(op, weight, x, y, out, [](T w, T a, T b) { return a + w * (b - a); });
  });
}

// Paddle passes over empty addends.
void Sum(OpContext& op) {
  const TensorList addends = op.Inputs("X");
  const Tensor* first = &op.Input("X");
  DataType type = first->dtype;
  for (const Tensor& x : addends) {
    if (x.size() == 0) continue;
    if (first->size() == 0) type = (first = &x)->dtype;
    Require(AtLeastVector(x.shape) == AtLeastVector(first->shape), "the shapes {} and {} differ",
            first->shape, x.shape);
    type = CommonType(type, x.dtype);
  }
  Tensor& out = op.Output("Out", type, first->shape);
  if (!op.computing()) return;
  Compute(op, *first, out, [&]<typename T>(const T*, T* total) {
    std::fill_n(total, out.size(), 0);
    for (const Tensor& x : addends) {
      const T* in = ElementsAs<T>(op, x);
      std::transform(in, in + x.size(), total, total, kAdd);
    }
  });
}

// The type of two operands that are broadcast together.
ir::Type Combined(const ir::Type& x, const ir::Type& y) {
  ir::Type out{std::nullopt, LargerRank(x.rank, y.rank)};
  if (const Length a = ElementCount(x), b = ElementCount(y); a && b) out.length = a == 1 ? b : a;
  if (!x.dtype || !y.dtype) return out;
  // An operand of unknown rank may be 0-D or not, so both must give the same type.
  const auto assuming = [&](int x_rank, int y_rank) {
    return OperandType(*x.dtype, x.rank.value_or(x_rank) == 0, *y.dtype,
                       y.rank.value_or(y_rank) == 0);
  };
  if (assuming(0, 1) == assuming(1, 0) && assuming(0, 0) == assuming(1, 1)) {
    out.dtype = assuming(1, 1);
  }
  return out;
}

void ArithmeticTypes(TypeContext& op) { op.AllOutputs(Combined(op.Input("X"), op.Input("Y"))); }

void CompareTypes(TypeContext& op) {
  op.AllOutputs(WithDtype(Combined(op.Input("X"), op.Input("Y")), DataType::kBool));
}

void PredicateTypes(TypeContext& op) { op.AllOutputs(WithDtype(op.main(), DataType::kBool)); }

void Atan2Types(TypeContext& op) {
  ir::Type out = Combined(op.Input("X1"), op.Input("X2"));
  if (out.dtype && !IsReal(*out.dtype)) out.dtype = DataType::kFloat64;
  op.AllOutputs(out);
}

// The third operand adds to the shape, but not to the element type.
void ThreeWayTypes(TypeContext& op) {
  const ir::Type pair = Combined(op.Input("X"), op.Input("Y"));
  const ir::Type third = op.Input(op.Has("Condition") ? "Condition" : "Weight");
  op.AllOutputs(WithDtype(Combined(pair, third), pair.dtype));
}

// Any addend may be empty and so not count, so only what they all share is certain.
void SumTypes(TypeContext& op) {
  ir::Type out = op.main();
  for (const ir::Type& addend : op.Inputs("X")) out = Either(out, addend);
  op.AllOutputs(WithDtype(out, out.dtype));
}

}  // namespace

std::span<const OpDef> ElementwiseOps() {
  static constexpr OpDef kOps[] = {
      {"elementwise_add", "X Y; axis", "Out", Arithmetic<decltype(kAdd)>, ArithmeticTypes,
       PerElement},
      {"elementwise_sub", "X Y; axis", "Out", Arithmetic<decltype(kSubtract)>, ArithmeticTypes,
       PerElement},
      {"elementwise_mul", "X Y; axis", "Out", Arithmetic<decltype(kMultiply)>, ArithmeticTypes,
       PerElement},
      {"elementwise_div", "X Y; axis", "Out", Arithmetic<decltype(kDivide)>, ArithmeticTypes,
       PerElement},
      {"elementwise_floordiv", "X Y; axis", "Out", Arithmetic<decltype(kFloorDivide)>,
       ArithmeticTypes, PerElement},
      {"elementwise_mod", "X Y; axis truncate_integers", "Out", Remainder, ArithmeticTypes,
       PerElement},
      {"elementwise_pow", "X Y; axis", "Out", Arithmetic<decltype(kPower)>, ArithmeticTypes,
       PerElement},
      {"elementwise_max", "X Y; axis", "Out", Arithmetic<decltype(kMax)>, ArithmeticTypes,
       PerElement},
      {"elementwise_min", "X Y; axis", "Out", Arithmetic<decltype(kMin)>, ArithmeticTypes,
       PerElement},
      {"elementwise_fmax", "X Y; axis", "Out", Arithmetic<decltype(kMaxNumber)>, ArithmeticTypes,
       PerElement},
      {"elementwise_fmin", "X Y; axis", "Out", Arithmetic<decltype(kMinNumber)>, ArithmeticTypes,
       PerElement},
      {"atan2", "X1 X2", "Out", Atan2, Atan2Types, PerElement},
      {"equal", "X Y; axis tolerance", "Out", CompareEqual<true>, CompareTypes, PerElement},
      {"not_equal", "X Y; axis tolerance", "Out", CompareEqual<false>, CompareTypes, PerElement},
      {"less_than", "X Y; axis", "Out", Compare<std::less<>>, CompareTypes, PerElement},
      {"less_equal", "X Y; axis", "Out", Compare<std::less_equal<>>, CompareTypes, PerElement},
      {"greater_than", "X Y; axis", "Out", Compare<std::greater<>>, CompareTypes, PerElement},
      {"greater_equal", "X Y; axis", "Out", Compare<std::greater_equal<>>, CompareTypes,
       PerElement},
      {"logical_and", "X Y; axis", "Out", Logic<std::logical_and<>>, CompareTypes, PerElement},
      {"logical_or", "X Y; axis", "Out", Logic<std::logical_or<>>, CompareTypes, PerElement},
      {"logical_xor", "X Y; axis", "Out", Logic<std::not_equal_to<>>, CompareTypes, PerElement},
      {"logical_not", "X", "Out", Predicate<std::logical_not<>>, PredicateTypes, PerElement},
      {"bitwise_and", "X Y; axis", "Out", Arithmetic<std::bit_and<>, IntegerTypes>, ArithmeticTypes,
       PerElement},
      {"bitwise_or", "X Y; axis", "Out", Arithmetic<std::bit_or<>, IntegerTypes>, ArithmeticTypes,
       PerElement},
      {"bitwise_xor", "X Y; axis", "Out", Arithmetic<std::bit_xor<>, IntegerTypes>, ArithmeticTypes,
       PerElement},
      {"bitwise_not", "X", "Out", BitwiseNot, SameShape, PerElement},
      {"isnan_v2", "X", "Out", Predicate<decltype(kIsNan)>, PredicateTypes, PerElement},
      {"isinf_v2", "X", "Out", Predicate<decltype(kIsInfinite)>, PredicateTypes, PerElement},
      {"isfinite_v2", "X", "Out", Predicate<decltype(kIsFinite)>, PredicateTypes, PerElement},
      {"where", "Condition X Y", "Out", Where, ThreeWayTypes, PerElement},
      {"lerp", "X Y Weight", "Out", Lerp, ThreeWayTypes, PerElement},
      {"sum", "X", "Out", Sum, SumTypes, PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
