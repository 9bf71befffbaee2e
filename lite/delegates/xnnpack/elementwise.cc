// The kernels that map elements, and softmax.
#include <algorithm>
#include <cmath>

#include "lite/delegates/xnnpack/kernels.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/layout.h"

namespace oarlock::xnnpack {
namespace {

using runtime::KernelContext;
using Kind = ops::Unary::Kind;

// Each element is a row of one channel, which XNNPACK treats as one long run.
struct UnaryOperator {
  Kind kind;
  xnn_status (*create)(const ops::Unary&, uint32_t flags, xnn_operator_t*);
  std::decay_t<decltype(xnn_setup_abs_nc_f32)> setup;
};

template <auto kCreate>
xnn_status CreatePlain(const ops::Unary&, uint32_t flags, xnn_operator_t* made) {
  return kCreate(1, 1, 1, flags, made);
}

template <auto kCreate>
xnn_status CreateWithFactor(const ops::Unary& unary, uint32_t flags, xnn_operator_t* made) {
  return kCreate(1, 1, 1, static_cast<float>(unary.a), flags, made);
}

xnn_status CreateClamp(const ops::Unary& unary, uint32_t flags, xnn_operator_t* made) {
  const OperatorOptions bounds = BoundsOf(unary).value_or(OperatorOptions{});
  return xnn_create_clamp_nc_f32(1, 1, 1, bounds.min, bounds.max, flags, made);
}

const UnaryOperator* FindOperator(Kind kind) {
  static constexpr UnaryOperator kOperators[] = {
      {Kind::kRelu, CreateClamp, xnn_setup_clamp_nc_f32},
      {Kind::kClip, CreateClamp, xnn_setup_clamp_nc_f32},
      {Kind::kLeakyRelu, CreateWithFactor<xnn_create_leaky_relu_nc_f32>,
       xnn_setup_leaky_relu_nc_f32},
      {Kind::kElu, CreateWithFactor<xnn_create_elu_nc_f32>, xnn_setup_elu_nc_f32},
      {Kind::kHardSwish, CreatePlain<xnn_create_hardswish_nc_f32>, xnn_setup_hardswish_nc_f32},
      {Kind::kSigmoid, CreatePlain<xnn_create_sigmoid_nc_f32>, xnn_setup_sigmoid_nc_f32},
      {Kind::kAbs, CreatePlain<xnn_create_abs_nc_f32>, xnn_setup_abs_nc_f32},
      {Kind::kSquare, CreatePlain<xnn_create_square_nc_f32>, xnn_setup_square_nc_f32},
      {Kind::kSqrt, CreatePlain<xnn_create_square_root_nc_f32>, xnn_setup_square_root_nc_f32},
      {Kind::kFloor, CreatePlain<xnn_create_floor_nc_f32>, xnn_setup_floor_nc_f32},
      {Kind::kCeil, CreatePlain<xnn_create_ceiling_nc_f32>, xnn_setup_ceiling_nc_f32},
      {Kind::kTrunc, CreatePlain<xnn_create_truncation_nc_f32>, xnn_setup_truncation_nc_f32},
  };
  const auto* found = std::ranges::find(kOperators, kind, &UnaryOperator::kind);
  return found != std::end(kOperators) ? found : nullptr;
}

struct BinaryOperator {
  std::string_view type;
  std::decay_t<decltype(xnn_create_add_nd_f32)> create;
  std::decay_t<decltype(xnn_setup_add_nd_f32)> setup;
};

template <auto kCreate>
xnn_status CreateUnbounded(float /*min*/, float /*max*/, uint32_t flags, xnn_operator_t* made) {
  return kCreate(flags, made);
}

constexpr BinaryOperator kBinaryOperators[] = {
    {"elementwise_add", xnn_create_add_nd_f32, xnn_setup_add_nd_f32},
    {"elementwise_sub", xnn_create_subtract_nd_f32, xnn_setup_subtract_nd_f32},
    {"elementwise_mul", xnn_create_multiply_nd_f32, xnn_setup_multiply_nd_f32},
    {"elementwise_div", xnn_create_divide_nd_f32, xnn_setup_divide_nd_f32},
    {"elementwise_max", CreateUnbounded<xnn_create_maximum_nd_f32>, xnn_setup_maximum_nd_f32},
    {"elementwise_min", CreateUnbounded<xnn_create_minimum_nd_f32>, xnn_setup_minimum_nd_f32},
};

// Some of XNNPACK's sigmoid kernels give NaN for a huge input. Beyond this bound a float32 sigmoid
// is exactly 0 or 1.
void SaturateSigmoid(std::span<const float> x, float* out) {
  constexpr float kBound = 104;
  for (const float value : x) {
    if (std::abs(value) > kBound) [[unlikely]]
      *out = value > 0 ? 1 : 0;
    ++out;
  }
}

std::array<size_t, kMaxRank> SizesOf(const Shape& shape) {
  std::array<size_t, kMaxRank> sizes{};
  std::ranges::copy(shape, sizes.begin());
  return sizes;
}

}  // namespace

std::optional<OperatorOptions> BoundsOf(const ops::Unary& unary) {
  if (unary.kind == Kind::kRelu) return OperatorOptions{.min = 0};
  const OperatorOptions bounds{.min = static_cast<float>(unary.a),
                               .max = static_cast<float>(unary.b)};
  if (unary.kind == Kind::kClip && bounds.min < bounds.max) return bounds;
  return std::nullopt;
}

bool HasOperator(const ops::Unary& unary) {
  const auto factor = static_cast<float>(unary.a);
  switch (unary.kind) {
    case Kind::kClip:
      return BoundsOf(unary).has_value();
    case Kind::kLeakyRelu:
      return std::isfinite(factor);
    case Kind::kElu:
      return factor > 0 && std::isnormal(factor) && unary.b == 1 && unary.c == 1;
    case Kind::kHardSwish:
      return unary.a == 6 && unary.b == 6 && unary.c == 3;
    default:
      return FindOperator(unary.kind) != nullptr;
  }
}

KernelPtr Unary(const ops::Unary& unary, uint32_t flags) {
  return MakeKernel([unary, flags, functions = FindOperator(unary.kind)](KernelContext& op) {
    const Tensor& x = op.Input("X");
    Tensor& out = op.Output("Out", x.dtype, x.shape);
    if (!ops::MustFill(op, out)) return;
    Operator::Run(
        op, {}, x, x, out,
        [&](xnn_operator_t* made) { return functions->create(unary, flags, made); },
        [&](xnn_operator_t handle, pthreadpool_t threads) {
          return functions->setup(handle, x.size(), x.data<float>(), out.data<float>(), threads);
        });
    if (unary.kind == Kind::kSigmoid) SaturateSigmoid(x.values<float>(), out.data<float>());
  });
}

KernelPtr Binary(std::string_view type, OperatorOptions options) {
  const auto* functions = std::ranges::find(kBinaryOperators, type, &BinaryOperator::type);
  return MakeKernel([functions, options](KernelContext& op) {
    const Tensor& x = op.Input("X");
    const Tensor& y = op.Input("Y");
    ops::Broadcast shapes = ops::BroadcastShapes(x.shape, y.shape, op.Attr<int64_t>("axis", -1));
    Tensor& out = op.Output("Out", x.dtype, shapes.out);
    if (!ops::MustFill(op, out)) return;
    if (x.size() == 1 || y.size() == 1) shapes = {.x = {x.size()}, .y = {y.size()}};
    Operator::Run(
        op, {}, x, y, out,
        [&](xnn_operator_t* made) {
          return functions->create(options.min, options.max, options.flags, made);
        },
        [&](xnn_operator_t handle, pthreadpool_t threads) {
          return functions->setup(handle, shapes.x.rank(), SizesOf(shapes.x).data(),
                                  shapes.y.rank(), SizesOf(shapes.y).data(), x.data<float>(),
                                  y.data<float>(), out.data<float>(), threads);
        });
  });
}

KernelPtr ScaleChannels() {
  return MakeKernel([multiply = Binary("elementwise_mul", {})](KernelContext& op) {
    const int64_t channels = op.Input("Y").size();
    ops::Require(op.Input("X").shape.back() == channels, "the input must have {} channels",
                 channels);
    multiply->Run(op);
  });
}

KernelPtr Softmax(uint32_t flags) {
  return MakeKernel([flags](KernelContext& op) {
    const Tensor& x = op.Input("X");
    Tensor& out = op.Output("Out", x.dtype, x.shape);
    if (!ops::MustFill(op, out)) return;
    const int64_t channels = x.rank() > 0 ? x.shape.back() : 1;
    Operator::Run(
        op, {channels}, x, x, out,
        [&](xnn_operator_t* made) {
          return xnn_create_softmax_nc_f32(channels, channels, channels, flags, made);
        },
        [&](xnn_operator_t handle, pthreadpool_t threads) {
          return xnn_setup_softmax_nc_f32(handle, x.size() / channels, x.data<float>(),
                                          out.data<float>(), threads);
        });
  });
}

}  // namespace oarlock::xnnpack
