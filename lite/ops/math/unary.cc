#include "lite/ops/math/unary.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "lite/ops/common/arguments.h"
#include "lite/ops/common/elements.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

using enum Unary::Kind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Parameter {
  const char* attr = nullptr;  // Null for a fixed value.
  double fallback = 0;
  const char* slot = nullptr;  // The input that overrides the attribute.
};

struct Form {
  std::string_view type;
  Unary::Kind kind;
  std::string_view arguments = "X";  // As in an op's row.
  Parameter a, b, c;
};

constexpr Form kForms[] = {
    {"abs", kAbs},
    {"acos", kAcos},
    {"acosh", kAcosh},
    {"asin", kAsin},
    {"asinh", kAsinh},
    {"atan", kAtan},
    {"atanh", kAtanh},
    {"ceil", kCeil},
    {"celu", kElu, "X; alpha", {"alpha", 1}, {}, {nullptr, 1}},
    {"clip", kClip, "X Min Max; min max", {"min", -kInfinity, "Min"}, {"max", kInfinity, "Max"}},
    {"cos", kCos},
    {"cosh", kCosh},
    {"elu", kElu, "X; alpha", {"alpha", 1}, {nullptr, 1}, {nullptr, 1}},
    {"erf", kErf},
    {"exp", kExp},
    {"expm1", kExpm1},
    {"floor", kFloor},
    {"gelu", kGelu, "X; approximate"},
    {"hard_shrink", kHardShrink, "X; threshold", {"threshold", 0.5}},
    {"hard_sigmoid", kHardSigmoid, "X; slope offset", {"slope", 0.2}, {"offset", 0.5}},
    {"hard_swish",
     kHardSwish,
     "X; threshold scale offset",
     {"threshold", 6},
     {"scale", 6},
     {"offset", 3}},
    {"increment", kScale, "X; step", {nullptr, 1}, {"step", 1}},
    {"leaky_relu", kLeakyRelu, "X; alpha", {"alpha", 0.02}},
    {"log", kLog},
    {"log10", kLog10},
    {"log1p", kLog1p},
    {"log2", kLog2},
    {"logit", kLogit, "X; eps", {"eps", 1e-6}},
    {"logsigmoid", kLogSigmoid},
    {"mish", kMish, "X; threshold", {"threshold", 20}},
    {"pow", kPow, "X FactorTensor; factor", {"factor", 1, "FactorTensor"}},
    {"reciprocal", kReciprocal},
    {"relu", kRelu},
    {"relu6", kClip, "X; threshold", {}, {"threshold", 6}},
    {"round", kRound, "X; decimals half_to_even", {"decimals", 0}},
    {"rsqrt", kRsqrt},
    {"scale",
     kScale,
     "X ScaleTensor; scale bias bias_after_scale",
     {"scale", 1, "ScaleTensor"},
     {"bias", 0}},
    {"selu",
     kElu,
     "X; scale alpha",
     {"alpha", 1.6732632423543772},
     {nullptr, 1},
     {"scale", 1.0507009873554805}},
    {"sigmoid", kSigmoid},
    {"sign", kSign},
    {"silu", kSwish, "X", {nullptr, 1}},
    {"sin", kSin},
    {"sinh", kSinh},
    {"soft_relu", kSoftRelu, "X; threshold", {"threshold", 40}},
    {"softplus", kSoftplus, "X; beta threshold", {"beta", 1}, {"threshold", 20}},
    {"softshrink", kSoftShrink, "X; lambda", {"lambda", 0.5}},
    {"softsign", kSoftsign},
    {"sqrt", kSqrt},
    {"square", kSquare},
    {"stanh", kScaledTanh, "X; scale_a scale_b", {"scale_a", 0.67}, {"scale_b", 1.7159}},
    {"swish", kSwish, "X; beta", {"beta", 1}},
    {"tan", kTan},
    {"tanh", kTanh},
    {"tanh_shrink", kTanhShrink},
    {"thresholded_relu", kThresholdedRelu, "X; threshold value", {"threshold", 1}, {"value", 0}},
    {"trunc", kTrunc},
};
static_assert(std::ranges::is_sorted(kForms, {}, &Form::type));

const Form* FindForm(std::string_view type) {
  const Form* form = std::ranges::lower_bound(kForms, type, {}, &Form::type);
  return form != std::end(kForms) && form->type == type ? form : nullptr;
}

// `op` gives the parameters that are tensors, and is null if there are none. `whole` cuts the
// parameters of a scale to integers, which is what Paddle does for an integer tensor.
Unary ReadUnary(const Form& form, const ir::Node& node, OpContext* op, bool whole) {
  const auto read = [&](const Parameter& parameter) {
    double value = parameter.fallback;
    if (op != nullptr && parameter.slot != nullptr) {
      value = FloatArgument(*op, parameter.slot, parameter.attr, value);
    } else if (parameter.attr != nullptr) {
      value = node.attrs.GetAttr<double>(parameter.attr, value);
    }
    return whole && form.kind == kScale ? std::trunc(value) : value;
  };
  const auto flag = [&](std::string_view name, bool fallback) {
    return node.attrs.GetAttr<bool>(name, fallback);
  };
  Unary unary{form.kind, read(form.a), read(form.b), read(form.c)};
  if (unary.kind == kScale && !flag("bias_after_scale", true)) unary.b *= unary.a;
  if (unary.kind == kGelu && flag("approximate", false)) unary.kind = kGeluTanh;
  if (unary.kind == kElu) unary.a *= unary.c;
  if (form.type == "celu") unary.b = 1 / unary.a;
  if (unary.kind == kRound) {
    unary.a = std::pow(10.0, unary.a);
    if (flag("half_to_even", false)) unary.kind = kRoundToEven;
  }
  return unary;
}

// Paddle computes these on integers. Of the other kinds, integers give float32.
bool KeepsIntegers(Unary::Kind kind) {
  constexpr std::array kKinds = {kRelu,  kClip, kScale, kSquare, kAbs,   kPow,
                                 kFloor, kCeil, kTrunc, kSign,   kRound, kRoundToEven};
  return std::ranges::find(kKinds, kind) != kKinds.end();
}

template <typename T>
T Saturate(double value) {
  constexpr T kMost = std::numeric_limits<T>::max();
  return value >= static_cast<double>(kMost) ? kMost : Convert<T>(value);
}

template <std::integral T>
void Apply(const Unary& unary, const T* in, T* out, int64_t count) {
  const auto map = [&](auto function) { std::transform(in, in + count, out, function); };
  const T a = Saturate<T>(unary.a);
  const T b = Saturate<T>(unary.b);
  // clang-format off
  switch (unary.kind) {
    case kRelu: return map([](T x) { return std::max<T>(x, 0); });
    case kClip: return map([=](T x) { return std::min(std::max(x, a), b); });
    case kScale: return map([=](T x) { return Plus(Times(a, x), b); });
    case kSquare: return map([](T x) { return Times(x, x); });
    case kAbs: return map([](T x) { return x < 0 ? Minus<T>(0, x) : x; });
    case kPow: return map([=](T x) { return Power(x, a); });
    case kSign: return map([](T x) { return (x > 0) - (x < 0); });
    case kRound:
    case kRoundToEven: if (unary.a < 1) Unsupported("integers cannot be rounded to tens"); break;
    default: break;
  }
  // clang-format on
  std::copy_n(in, count, out);
}

template <typename T>
T Sigmoid(T x) {
  return 1 / (1 + std::exp(-x));
}

template <typename T>
T Softplus(T x) {
  return std::max<T>(x, 0) + std::log1p(std::exp(-std::abs(x)));
}

template <typename T>
T GeluTanh(T x) {
  constexpr T kRootOfTwoOverPi = std::numbers::sqrt2_v<T> * std::numbers::inv_sqrtpi_v<T>;
  return x / 2 * (1 + std::tanh(kRootOfTwoOverPi * (x + static_cast<T>(0.044715) * x * x * x)));
}

template <std::floating_point T>
void Apply(const Unary& unary, const T* in, T* out, int64_t count) {
  const auto map = [&](auto function) { std::transform(in, in + count, out, function); };
  const auto clip = [](T x, T low, T high) { return std::min(std::max(x, low), high); };
  const auto a = static_cast<T>(unary.a);
  const auto b = static_cast<T>(unary.b);
  const auto c = static_cast<T>(unary.c);
  // clang-format off
  switch (unary.kind) {
    case kRelu: return map([](T x) { return std::max<T>(x, 0); });
    case kClip: return map([=](T x) { return clip(x, a, b); });
    case kLeakyRelu: return map([=](T x) { return x < 0 ? a * x : x; });
    case kScale: return map([=](T x) { return a * x + b; });
    case kHardSwish: return map([=](T x) { return x * clip(x + c, 0, a) / b; });
    case kHardSigmoid: return map([=](T x) { return clip(a * x + b, 0, 1); });
    case kSwish: return map([=](T x) { return x * Sigmoid(a * x); });
    case kSigmoid: return map([](T x) { return Sigmoid(x); });
    case kTanh: return map([](T x) { return std::tanh(x); });
    case kGelu: return map([](T x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2_v<T>); });
    case kGeluTanh: return map([](T x) { return GeluTanh(x); });
    case kMish: return map([=](T x) { return x * std::tanh(x > a ? x : Softplus(x)); });
    case kSoftplus: return map([=](T x) { return a * x > b ? x : Softplus(a * x) / a; });
    case kElu: return map([=](T x) { return x > 0 ? c * x : a * std::expm1(b * x); });
    case kExp: return map([](T x) { return std::exp(x); });
    case kLog: return map([](T x) { return std::log(x); });
    case kSqrt: return map([](T x) { return std::sqrt(x); });
    case kRsqrt: return map([](T x) { return 1 / std::sqrt(x); });
    case kSquare: return map([](T x) { return x * x; });
    case kReciprocal: return map([](T x) { return 1 / x; });
    case kAbs: return map([](T x) { return std::abs(x); });
    case kPow: return map([=](T x) { return a == 2 ? x * x : std::pow(x, a); });
    case kErf: return map([](T x) { return std::erf(x); });
    case kRound: return map([=](T x) { return std::round(a * x) / a; });
    case kRoundToEven: return map([=](T x) { return std::nearbyint(a * x) / a; });
    case kFloor: return map([](T x) { return std::floor(x); });
    case kCeil: return map([](T x) { return std::ceil(x); });
    case kTrunc: return map([](T x) { return std::trunc(x); });
    case kSign: return map([](T x) { return std::isnan(x) ? x : static_cast<T>((x > 0) - (x < 0)); });
    case kSoftsign: return map([](T x) { return x / (1 + std::abs(x)); });
    case kSoftRelu: return map([=](T x) { return Softplus(clip(x, -a, a)); });
    case kThresholdedRelu: return map([=](T x) { return x > a ? x : b; });
    case kHardShrink: return map([=](T x) { return std::abs(x) > a ? x : 0; });
    case kSoftShrink: return map([=](T x) { return x - clip(x, -a, a); });
    case kTanhShrink: return map([](T x) { return x - std::tanh(x); });
    case kScaledTanh: return map([=](T x) { return b * std::tanh(a * x); });
    case kLogSigmoid: return map([](T x) { return -Softplus(-x); });
    case kLogit: return map([=](T x) { x = a == 0 ? x : clip(x, a, 1 - a); return std::log(x / (1 - x)); });
    case kExpm1: return map([](T x) { return std::expm1(x); });
    case kLog1p: return map([](T x) { return std::log1p(x); });
    case kLog2: return map([](T x) { return std::log2(x); });
    case kLog10: return map([](T x) { return std::log10(x); });
    case kSin: return map([](T x) { return std::sin(x); });
    case kCos: return map([](T x) { return std::cos(x); });
    case kTan: return map([](T x) { return std::tan(x); });
    case kAsin: return map([](T x) { return std::asin(x); });
    case kAcos: return map([](T x) { return std::acos(x); });
    case kAtan: return map([](T x) { return std::atan(x); });
    case kSinh: return map([](T x) { return std::sinh(x); });
    case kCosh: return map([](T x) { return std::cosh(x); });
    case kAsinh: return map([](T x) { return std::asinh(x); });
    case kAcosh: return map([](T x) { return std::acosh(x); });
    case kAtanh: return map([](T x) { return std::atanh(x); });
  }
  // clang-format on
}

DataType MappedType(Unary::Kind kind, DataType x) {
  return IsReal(x) || KeepsIntegers(kind) ? x : DataType::kFloat32;
}

void Map(OpContext& op) {
  const Tensor& x = op.Input("X");
  if (x.dtype == DataType::kBool) Unsupported("it takes numbers, not bool");
  const auto read = [&](OpContext* tensors) {
    return ReadUnary(*FindForm(op.node().type.value()), op.node(), tensors, !IsReal(x.dtype));
  };
  Unary unary = op.Keep([&] { return read(nullptr); });
  Tensor& out = op.Output("Out", MappedType(unary.kind, x.dtype), x.shape);
  if (!op.computing()) return;
  if (op.node().inputs.size() > 1) unary = read(&op);
  Compute(op, x, out, [&](const auto* in, auto* result) { Apply(unary, in, result, x.size()); });
}

void MapTypes(TypeContext& op) {
  const ir::Type x = op.main();
  const Unary::Kind kind = FindForm(op.node().type.value())->kind;
  op.AllOutputs(WithDtype(x, x.dtype ? Dtype(MappedType(kind, *x.dtype)) : std::nullopt));
}

}  // namespace

std::optional<Unary> ParseUnary(const ir::Node& node) {
  const Form* form = FindForm(node.type.value());
  if (form == nullptr || node.inputs.size() != 1) return std::nullopt;
  return ReadUnary(*form, node, nullptr, false);
}

std::span<const OpDef> UnaryOps() {
  static constexpr auto kOps = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array{
        OpDef(kForms[kIndex].type, kForms[kIndex].arguments, "Out", Map, MapTypes, PerElement)...};
  }(std::make_index_sequence<std::size(kForms)>());
  return kOps;
}

}  // namespace oarlock::ops
