// The rarer functions of two tensors that are broadcast against each other.
#include <cmath>

#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/wide.h"
#include "lite/ops/families.h"
#include "model_parser/platform/reals.h"

namespace oarlock::ops {
namespace {

// Fills `out_slot` with `function(a, b)`, which gets and gives double or int64_t.
template <typename Function>
void Combine(OpContext& op, Function function, Name x_slot = "X", Name y_slot = "Y",
             Name out_slot = "Out") {
  const Tensor& x = op.Input(x_slot);
  const Tensor& y = op.Input(y_slot);
  Tensor& out =
      op.Output(out_slot, CommonType(x.dtype, y.dtype), BroadcastShapes(x.shape, y.shape).out);
  if (!op.computing()) return;
  const Tensor a = BroadcastTo(op, x, out.shape);
  const Tensor b = BroadcastTo(op, y, out.shape);
  VisitWide(out.dtype, [&]<typename T>() {
    const std::span<T> results = op.Scratch<T>(out.size());
    std::ranges::transform(Values<T>(op, a), Values<T>(op, b), results.begin(), function);
    Store(results, out);
  });
}

// Paddle 2.6 swaps the operands if X has fewer axes. The nodes of Paddle 3 have keeps_order.
void Heaviside(OpContext& op) {
  const bool swaps =
      !op.Attr<bool>("keeps_order", false) && op.Input("X").rank() < op.Input("Y").rank();
  const auto step = []<typename T>(T x, T at_zero) -> T {
    return x == 0 ? at_zero : x > 0 ? 1 : 0;
  };
  Combine(op, step, swaps ? Name("Y") : Name("X"), swaps ? Name("X") : Name("Y"));
}

void CopySign(OpContext& op) {
  Combine(op, []<typename T>(T x, T sign) -> T {
    if constexpr (std::is_integral_v<T>) {
      return (x < 0) == (sign < 0) ? x : Minus<T>(0, x);
    } else {
      return std::copysign(x, sign);
    }
  });
}

void TruncatedQuotient(OpContext& op) {
  const bool single = op.Input("X").dtype != DataType::kFloat64;
  Combine(op, [=]<typename T>(T x, T y) -> T {
    if constexpr (std::is_integral_v<T>) {
      Require(y != 0, "an integer is divided by zero");
      return y == -1 ? Minus<T>(0, x) : x / y;
    } else {
      // Rounding may carry a quotient such as 1 / 0.1 up to a whole number.
      return std::trunc(single ? static_cast<float>(x / y) : x / y);
    }
  });
}

void NextAfter(OpContext& op) {
  const DataType type = CommonType(op.Input("x").dtype, op.Input("y").dtype);
  if (type < DataType::kFloat32) Unsupported("it takes float32 or float64, not {}", type);
  const auto next = [=]<typename T>(T x, T y) {
    return static_cast<T>(type == DataType::kFloat64
                              ? std::nextafter(static_cast<double>(x), static_cast<double>(y))
                              : std::nextafter(static_cast<float>(x), static_cast<float>(y)));
  };
  Combine(op, next, "x", "y", "out");
}

// A count that is negative, or not below the type's width, shifts every bit out.
void Shift(OpContext& op) {
  const DataType type = CommonType(op.Input("X").dtype, op.Input("Y").dtype);
  if (IsReal(type) || type == DataType::kBool) Unsupported("it takes integers, not {}", type);
  const auto width = static_cast<int64_t>(8 * SizeOf(type));
  const bool left = op.Is("bitwise_left_shift");
  const bool keeps_sign = !left && op.Attr<bool>("is_arithmetic", true);
  Combine(op, [=]<typename T>(T value, T by) {
    const auto x = static_cast<int64_t>(value);
    const auto count = static_cast<int64_t>(by);
    const bool outside = count < 0 || count >= width;
    if (keeps_sign) return static_cast<T>(x >> (outside ? 63 : count));
    const uint64_t bits = static_cast<uint64_t>(x) & (UINT64_MAX >> (64 - width));
    return static_cast<T>(outside ? 0 : left ? bits << count : bits >> count);
  });
}

// Paddle's protobuf files hold the tolerances as text.
double Tolerance(OpContext& op, Name slot, Name attr, double fallback) {
  const auto text = op.FindAttr(attr).As<ir::StrAttribute>();
  if (!text || op.OptionalInput(slot) != nullptr) return FloatArgument(op, slot, attr, fallback);
  const std::optional<double> value = platform::ParseReal(text.value());
  Require(value.has_value(), "{} is not a number", attr);
  return *value;
}

// isclose, and allclose, which asks whether all are.
void Close(OpContext& op) {
  const Tensor& x = op.Input("Input");
  const Tensor& y = op.Input("Other");
  const bool all = op.Is("allclose");
  const Shape shape = BroadcastShapes(x.shape, y.shape).out;
  Tensor& out = op.Output("Out", DataType::kBool, all ? ResultShape(op, {}) : shape);
  if (!op.computing()) return;
  const double rtol = Tolerance(op, "Rtol", "rtol", 1e-5);
  const double atol = Tolerance(op, "Atol", "atol", 1e-8);
  const bool equal_nan = op.Attr<bool>("equal_nan", false);
  const auto close = [=](double a, double b) {
    if (std::isnan(a) || std::isnan(b)) return equal_nan && std::isnan(a) && std::isnan(b);
    return a == b || std::abs(a - b) <= atol + rtol * std::abs(b) + 1e-15;
  };
  const Floats a = Values(op, BroadcastTo(op, x, shape));
  const Floats b = Values(op, BroadcastTo(op, y, shape));
  if (all) {
    *out.data<bool>() = std::ranges::equal(a, b, close);
  } else {
    std::ranges::transform(a, b, out.data<bool>(), close);
  }
}

// As in `equal`, real numbers that are closer than 1e-8 count as equal.
void EqualAll(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor& y = op.Input("Y");
  Tensor& out = op.Output("Out", DataType::kBool, ResultShape(op, {}));
  if (!op.computing()) return;
  const auto near = [](double a, double b) { return a == b || std::abs(a - b) < 1e-8; };
  *out.data<bool>() = x.shape == y.shape &&
                      (IsReal(CommonType(x.dtype, y.dtype))
                           ? std::ranges::equal(Values(op, x), Values(op, y), near)
                           : std::ranges::equal(Values<int64_t>(op, x), Values<int64_t>(op, y)));
}

// Sums X down to the shape of Y, which undoes a broadcast.
void ReduceAs(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Shape strides = BroadcastStrides(op.Input("Y").shape, x.shape);
  Tensor& out = op.Output("Out", x.dtype, op.Input("Y").shape);
  if (!MustFill(op, out)) return;
  VisitWide(x.dtype, [&]<typename T>() {
    const std::span<T> sums = Zeros<T>(op, out.size());
    AddStrided(Values<T>(op, x), StridedWalk(x.shape, {strides}), sums);
    Store(sums, out);
  });
}

void ReduceAsTypes(TypeContext& op) { op.AllOutputs({op.main().dtype, op.Input("Y").rank}); }

void CombinedTypes(TypeContext& op) {
  const ir::Type x = op.main();
  const ir::Type y = op.Input(op.Has("y") ? "y" : "Y");
  op.AllOutputs({CommonDtype(x.dtype, y.dtype), LargerRank(x.rank, y.rank)});
}

void CloseTypes(TypeContext& op) {
  op.AllOutputs({DataType::kBool, LargerRank(op.main().rank, op.Input("Other").rank)});
}

void VerdictTypes(TypeContext& op) { op.AllOutputs(op.Result(DataType::kBool, 0)); }

}  // namespace

std::span<const OpDef> PairwiseOps() {
  static constexpr OpDef kOps[] = {
      {"allclose", "Input Other Rtol Atol; rtol atol equal_nan", "Out", Close, VerdictTypes,
       PerElement, kCanGiveScalar},
      {"bitwise_left_shift", "X Y; is_arithmetic", "Out", Shift, CombinedTypes, PerElement},
      {"bitwise_right_shift", "X Y; is_arithmetic", "Out", Shift, CombinedTypes, PerElement},
      {"copysign", "X Y", "Out", CopySign, CombinedTypes, PerElement},
      {"elementwise_heaviside", "X Y; keeps_order", "Out", Heaviside, CombinedTypes, PerElement},
      {"equal_all", "X Y", "Out", EqualAll, VerdictTypes, PerElement, kCanGiveScalar},
      {"isclose", "Input Other Rtol Atol; rtol atol equal_nan", "Out", Close, CloseTypes,
       PerElement},
      {"nextafter", "x y", "out", NextAfter, CombinedTypes, PerElement},
      {"reduce_as", "X Y#", "Out", ReduceAs, ReduceAsTypes, PerElement},
      {"trunc_divide", "X Y", "Out", TruncatedQuotient, CombinedTypes, PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
