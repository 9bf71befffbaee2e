// The special functions of statistics, element by element.
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

#include "lite/core/cancellation.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/wide.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

namespace special = Eigen::numext;

DataType ResultType(DataType x) { return IsReal(x) ? x : DataType::kFloat32; }

template <typename Function>
void MapValues(OpContext& op, Name slot, Name out_slot, Function function) {
  const Tensor& x = op.Input(slot);
  Tensor& out = op.Output(out_slot, ResultType(x.dtype), x.shape);
  if (!op.computing()) return;
  const std::span<double> values = CopyOfValues(op, x);
  for (double& value : values) value = function(value);
  Store(values, out);
}

// Paddle's newer ops spell their slots in lower case.
void Map(OpContext& op, double (*function)(double)) {
  const bool lower = op.OptionalInput("x") != nullptr;
  MapValues(op, lower ? "x" : "X", lower ? "out" : "Out", function);
}

template <double (*kFunction)(double)>
void Map(OpContext& op) {
  Map(op, kFunction);
}

// Near 0, where adding 1 would lose the digits, two terms of the series are exact enough.
double InverseErf(double x) {
  using std::numbers::pi;
  if (std::abs(x) < 1e-4) return std::sqrt(pi) / 2 * x * (1 + pi / 12 * x * x);
  if (!(std::abs(x) <= 1)) return std::numeric_limits<double>::quiet_NaN();
  return std::copysign(special::ndtri((1 - std::abs(x)) / 2) / std::numbers::sqrt2, x);
}

double LogGamma(double x) { return special::lgamma(x); }
double Digamma(double x) { return special::digamma(x); }
double I0(double x) { return special::bessel_i0(x); }
double ScaledI0(double x) { return special::bessel_i0e(x); }
double I1(double x) { return special::bessel_i1(x); }
double ScaledI1(double x) { return special::bessel_i1e(x); }

void Polygamma(OpContext& op) {
  const auto order = static_cast<double>(SizeAttr(op, "n", 0));
  MapValues(op, "x", "out", [=](double x) {
    FailIfStopped();
    // The series takes a step for each whole number between x and 0.
    if (x < -1e4 && x != std::floor(x)) Unsupported("{} is too far below 0", x);
    return special::polygamma(order, x);
  });
}

// The regularised upper incomplete gamma function.
void UpperGamma(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const Tensor& y = RealInput(op, "Y");
  Tensor& out = op.Output("Out", x.dtype, BroadcastShapes(x.shape, y.shape).out);
  if (!op.computing()) return;
  const std::span<double> values = CopyOfValues(op, BroadcastTo(op, x, out.shape));
  std::ranges::transform(values, Values(op, BroadcastTo(op, y, out.shape)), values.begin(),
                         [](double a, double from) { return special::igammac(a, from); });
  Store(values, out);
}

void MapTypes(TypeContext& op) {
  const ir::Type x = op.main();
  op.AllOutputs(WithDtype(x, x.dtype ? Dtype(ResultType(*x.dtype)) : std::nullopt));
}

void UpperGammaTypes(TypeContext& op) {
  op.AllOutputs({op.main().dtype, LargerRank(op.main().rank, op.Input("Y").rank)});
}

}  // namespace

std::span<const OpDef> SpecialOps() {
  static constexpr OpDef kOps[] = {
      {"digamma", "X", "Out", Map<Digamma>, MapTypes, PerElement},
      {"erfinv", "X", "Out", Map<InverseErf>, MapTypes, PerElement},
      {"gammaincc", "X Y", "Out", UpperGamma, UpperGammaTypes, PerElement},
      {"i0", "x", "out", Map<I0>, MapTypes, PerElement},
      {"i0e", "x", "out", Map<ScaledI0>, MapTypes, PerElement},
      {"i1", "x", "out", Map<I1>, MapTypes, PerElement},
      {"i1e", "x", "out", Map<ScaledI1>, MapTypes, PerElement},
      {"lgamma", "X", "Out", Map<LogGamma>, MapTypes, PerElement},
      {"polygamma", "x; n", "out", Polygamma, MapTypes, PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
