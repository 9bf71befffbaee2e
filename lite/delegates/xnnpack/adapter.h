// XNNPACK's operator interface of early 2022, which the kernels are written for, on top of that of
// late 2024. These names hide the library's own.
//
// The later interface has a reshape before each setup, takes workspaces from its caller, and has
// one operator for all unary functions and one, without bounds, for all binary ones.
#pragma once

#include <xnnpack.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <memory>

#include "lite/core/buffer.h"

namespace oarlock::xnnpack {

struct AdaptedOperator {
  struct Delete {
    void operator()(::xnn_operator_t handle) const { ::xnn_delete_operator(handle); }
  };

  std::unique_ptr<::xnn_operator, Delete> main;
  std::unique_ptr<::xnn_operator, Delete> clamp;  // Bounds the results of a binary one.
  std::function<void()> loop;                     // Runs in the place of `main`.
  size_t channels = 0;
  uint32_t flags = 0;
  Buffer memory;  // The workspace, or a PReLU's slopes.
};
using xnn_operator = AdaptedOperator;
using xnn_operator_t = AdaptedOperator*;

namespace adapter {

// Calls the library's `create` with `arguments` and a place for the operator.
template <typename Owner, typename Create, typename... Arguments>
xnn_status Own(Owner& owner, Create create, Arguments... arguments) {
  ::xnn_operator_t handle = nullptr;
  const xnn_status status = create(arguments..., &handle);
  owner.reset(handle);
  return status;
}

template <typename Create, typename... Arguments>
xnn_status Make(xnn_operator_t* made, size_t channels, Create create, Arguments... arguments) {
  auto op = std::make_unique<AdaptedOperator>();
  op->channels = channels;
  const xnn_status status = Own(op->main, create, arguments...);
  if (status == xnn_status_success) *made = op.release();
  return status;
}

// Calls `setup` unless the reshape has failed.
template <typename Setup, typename... Arguments>
xnn_status Then(xnn_status reshaped, Setup setup, Arguments... arguments) {
  return reshaped == xnn_status_success ? setup(arguments...) : reshaped;
}

// A Buffer's alignment is all that the library ever asks for.
struct Workspace {
  template <typename Setup>
  xnn_status Then(xnn_status reshaped, Setup setup, xnn_operator_t op, const float* in,
                  float* out) const {
    if (reshaped != xnn_status_success) return reshaped;
    op->memory.Reserve(size);
    return setup(op->main.get(), op->memory.data(), in, out);
  }

  size_t size = 0;
  size_t alignment = 0;
};

inline xnn_status CreateUnary(xnn_unary_operator type, xnn_unary_params params, uint32_t flags,
                              ::xnn_operator_t* made) {
  return ::xnn_create_unary_elementwise_nc(type, xnn_datatype_fp32, xnn_datatype_fp32, &params,
                                           nullptr, nullptr, flags, made);
}

inline xnn_status SetUpUnary(::xnn_operator_t op, size_t count, const float* in, float* out,
                             pthreadpool_t threads) {
  return Then(::xnn_reshape_unary_elementwise_nc(op, count, 1, 1, 1, threads),
              ::xnn_setup_unary_elementwise_nc, op, in, out);
}

inline xnn_status SetUpPlain(xnn_operator_t op, size_t count, const float* in, float* out,
                             pthreadpool_t threads) {
  return SetUpUnary(op->main.get(), count, in, out, threads);
}

template <xnn_unary_operator kType>
xnn_status MakePlain(size_t, size_t, size_t, uint32_t flags, xnn_operator_t* made) {
  return Make(made, 1, CreateUnary, kType, xnn_unary_params{}, flags);
}

template <xnn_binary_operator kType>
xnn_status MakeUnbounded(uint32_t flags, xnn_operator_t* made) {
  return Make(made, 1, ::xnn_create_binary_elementwise_nd, kType, xnn_datatype_fp32, nullptr,
              nullptr, nullptr, flags);
}

template <xnn_binary_operator kType>
xnn_status MakeBounded(float min, float max, uint32_t flags, xnn_operator_t* made) {
  xnn_operator_t unbounded = nullptr;
  xnn_status status = MakeUnbounded<kType>(flags, &unbounded);
  std::unique_ptr<AdaptedOperator> op(unbounded);
  if (status == xnn_status_success && (min > -INFINITY || max < INFINITY)) {
    status =
        Own(op->clamp, CreateUnary, xnn_unary_clamp, xnn_unary_params{.clamp = {min, max}}, flags);
  }
  if (status == xnn_status_success) *made = op.release();
  return status;
}

inline xnn_status SetUpBinary(xnn_operator_t op, size_t x_rank, const size_t* x_dims, size_t y_rank,
                              const size_t* y_dims, const float* x, const float* y, float* out,
                              pthreadpool_t threads) {
  const xnn_status status = Then(
      ::xnn_reshape_binary_elementwise_nd(op->main.get(), x_rank, x_dims, y_rank, y_dims, threads),
      ::xnn_setup_binary_elementwise_nd, op->main.get(), x, y, out);
  if (op->clamp == nullptr) return status;
  size_t count = 1;
  for (size_t back = 1; back <= std::max(x_rank, y_rank); ++back) {
    count *= std::max(back <= x_rank ? x_dims[x_rank - back] : 1,
                      back <= y_rank ? y_dims[y_rank - back] : 1);
  }
  return Then(status, SetUpUnary, op->clamp.get(), count, out, out, threads);
}

}  // namespace adapter

inline void xnn_delete_operator(xnn_operator_t op) { delete op; }

inline xnn_status xnn_run_operator(xnn_operator_t op, pthreadpool_t threads) {
  if (op->loop) {
    op->loop();
    return xnn_status_success;
  }
  const xnn_status status = ::xnn_run_operator(op->main.get(), threads);
  if (op->clamp == nullptr) return status;
  return adapter::Then(status, ::xnn_run_operator, op->clamp.get(), threads);
}

#define OARLOCK_ADAPT_UNARY(name)                                                          \
  inline constexpr auto xnn_create_##name##_nc_f32 = adapter::MakePlain<xnn_unary_##name>; \
  inline constexpr auto xnn_setup_##name##_nc_f32 = adapter::SetUpPlain
OARLOCK_ADAPT_UNARY(abs);
OARLOCK_ADAPT_UNARY(ceiling);
OARLOCK_ADAPT_UNARY(floor);
OARLOCK_ADAPT_UNARY(hardswish);
OARLOCK_ADAPT_UNARY(sigmoid);
OARLOCK_ADAPT_UNARY(square);
OARLOCK_ADAPT_UNARY(square_root);
#undef OARLOCK_ADAPT_UNARY

#define OARLOCK_ADAPT_BINARY(name, make)                                               \
  inline constexpr auto xnn_create_##name##_nd_f32 = adapter::make<xnn_binary_##name>; \
  inline constexpr auto xnn_setup_##name##_nd_f32 = adapter::SetUpBinary
OARLOCK_ADAPT_BINARY(add, MakeBounded);
OARLOCK_ADAPT_BINARY(subtract, MakeBounded);
OARLOCK_ADAPT_BINARY(multiply, MakeBounded);
OARLOCK_ADAPT_BINARY(divide, MakeBounded);
OARLOCK_ADAPT_BINARY(maximum, MakeUnbounded);
OARLOCK_ADAPT_BINARY(minimum, MakeUnbounded);
#undef OARLOCK_ADAPT_BINARY

inline xnn_status xnn_create_clamp_nc_f32(size_t, size_t, size_t, float min, float max,
                                          uint32_t flags, xnn_operator_t* made) {
  return adapter::Make(made, 1, adapter::CreateUnary, xnn_unary_clamp,
                       xnn_unary_params{.clamp = {min, max}}, flags);
}
inline constexpr auto xnn_setup_clamp_nc_f32 = adapter::SetUpPlain;

inline xnn_status xnn_create_elu_nc_f32(size_t, size_t, size_t, float alpha, uint32_t flags,
                                        xnn_operator_t* made) {
  return adapter::Make(made, 1, adapter::CreateUnary, xnn_unary_elu,
                       xnn_unary_params{.elu = {alpha}}, flags);
}
inline constexpr auto xnn_setup_elu_nc_f32 = adapter::SetUpPlain;

inline xnn_status xnn_create_leaky_relu_nc_f32(size_t, size_t, size_t, float slope, uint32_t flags,
                                               xnn_operator_t* made) {
  return adapter::Make(made, 1, adapter::CreateUnary, xnn_unary_leaky_relu,
                       xnn_unary_params{.leaky_relu = {slope}}, flags);
}
inline constexpr auto xnn_setup_leaky_relu_nc_f32 = adapter::SetUpPlain;

// The library no longer has this one.
inline xnn_status xnn_create_truncation_nc_f32(size_t, size_t, size_t, uint32_t,
                                               xnn_operator_t* made) {
  *made = new AdaptedOperator;
  return xnn_status_success;
}
inline xnn_status xnn_setup_truncation_nc_f32(xnn_operator_t op, size_t count, const float* in,
                                              float* out, pthreadpool_t) {
  op->loop = [=] { std::transform(in, in + count, out, [](float x) { return std::trunc(x); }); };
  return xnn_status_success;
}

// From here on, each pixel's stride must be its channels.

inline xnn_status xnn_create_prelu_nc_f32(size_t channels, size_t, size_t, const float* slopes,
                                          uint32_t flags, xnn_operator_t* made) {
  Buffer copy(channels * sizeof(float));
  std::copy_n(slopes, channels, copy.data<float>());
  const xnn_status status = adapter::MakeUnbounded<xnn_binary_prelu>(flags, made);
  if (status != xnn_status_success) return status;
  (*made)->channels = channels;
  (*made)->memory = std::move(copy);
  return status;
}
inline xnn_status xnn_setup_prelu_nc_f32(xnn_operator_t op, size_t rows, const float* in,
                                         float* out, pthreadpool_t threads) {
  const std::array dims = {rows, op->channels};
  return adapter::SetUpBinary(op, 2, dims.data(), 1, &op->channels, in, op->memory.data<float>(),
                              out, threads);
}

inline xnn_status xnn_create_softmax_nc_f32(size_t channels, size_t, size_t, uint32_t flags,
                                            xnn_operator_t* made) {
  return adapter::Make(made, channels, ::xnn_create_softmax_nc_f32, flags);
}
inline xnn_status xnn_setup_softmax_nc_f32(xnn_operator_t op, size_t rows, const float* in,
                                           float* out, pthreadpool_t threads) {
  const size_t c = op->channels;
  return adapter::Then(::xnn_reshape_softmax_nc_f32(op->main.get(), c, c, c, rows, threads),
                       ::xnn_setup_softmax_nc_f32, op->main.get(), in, out);
}

inline xnn_status xnn_create_fully_connected_nc_f32(size_t k, size_t n, size_t, size_t,
                                                    const float* weights, const float* bias,
                                                    float min, float max, uint32_t flags,
                                                    xnn_operator_t* made) {
  return adapter::Make(made, 0, ::xnn_create_fully_connected_nc_f32, k, n, k, n, weights, bias, min,
                       max, flags, nullptr, nullptr);
}
inline xnn_status xnn_setup_fully_connected_nc_f32(xnn_operator_t op, size_t rows, const float* in,
                                                   float* out, pthreadpool_t threads) {
  return adapter::Then(::xnn_reshape_fully_connected_nc_f32(op->main.get(), rows, threads),
                       ::xnn_setup_fully_connected_nc_f32, op->main.get(), in, out);
}

// Both kinds of convolution have gained two caches.
template <auto kCreate>
inline constexpr auto kCreateConvolution =
    [](size_t top, size_t right, size_t bottom, size_t left, size_t kernel_h, size_t kernel_w,
       size_t stride_h, size_t stride_w, size_t dilation_h, size_t dilation_w, size_t groups,
       size_t group_inputs, size_t group_outputs, size_t inputs, size_t outputs,
       const float* filter, const float* bias, float min, float max, uint32_t flags,
       xnn_operator_t* made) {
      return adapter::Make(made, 0, kCreate, top, right, bottom, left, kernel_h, kernel_w, stride_h,
                           stride_w, dilation_h, dilation_w, groups, group_inputs, group_outputs,
                           inputs, outputs, filter, bias, min, max, flags, nullptr, nullptr);
    };

inline constexpr auto xnn_create_convolution2d_nhwc_f32 =
    kCreateConvolution<::xnn_create_convolution2d_nhwc_f32>;
inline xnn_status xnn_setup_convolution2d_nhwc_f32(xnn_operator_t op, size_t batch, size_t height,
                                                   size_t width, const float* in, float* out,
                                                   pthreadpool_t threads) {
  adapter::Workspace work;
  return work.Then(
      ::xnn_reshape_convolution2d_nhwc_f32(op->main.get(), batch, height, width, &work.size,
                                           &work.alignment, nullptr, nullptr, threads),
      ::xnn_setup_convolution2d_nhwc_f32, op, in, out);
}

inline constexpr auto xnn_create_deconvolution2d_nhwc_f32 =
    kCreateConvolution<::xnn_create_deconvolution2d_nhwc_f32>;
inline xnn_status xnn_setup_deconvolution2d_nhwc_f32(xnn_operator_t op, size_t batch, size_t height,
                                                     size_t width, uint32_t more_rows,
                                                     uint32_t more_columns, const float* in,
                                                     float* out, pthreadpool_t threads) {
  return adapter::Then(
      ::xnn_reshape_deconvolution2d_nhwc_f32(op->main.get(), batch, height, width, more_rows,
                                             more_columns, nullptr, nullptr, threads),
      ::xnn_setup_deconvolution2d_nhwc_f32, op->main.get(), in, out);
}

inline xnn_status xnn_create_max_pooling2d_nhwc_f32(
    size_t top, size_t right, size_t bottom, size_t left, size_t kernel_h, size_t kernel_w,
    size_t stride_h, size_t stride_w, size_t dilation_h, size_t dilation_w, size_t channels, size_t,
    size_t, float min, float max, uint32_t flags, xnn_operator_t* made) {
  return adapter::Make(made, channels, ::xnn_create_max_pooling2d_nhwc_f32, top, right, bottom,
                       left, kernel_h, kernel_w, stride_h, stride_w, dilation_h, dilation_w, min,
                       max, flags);
}
inline xnn_status xnn_setup_max_pooling2d_nhwc_f32(xnn_operator_t op, size_t batch, size_t height,
                                                   size_t width, const float* in, float* out,
                                                   pthreadpool_t threads) {
  const size_t c = op->channels;
  return adapter::Then(::xnn_reshape_max_pooling2d_nhwc_f32(op->main.get(), batch, height, width, c,
                                                            c, c, nullptr, nullptr, threads),
                       ::xnn_setup_max_pooling2d_nhwc_f32, op->main.get(), in, out);
}

inline xnn_status xnn_create_average_pooling2d_nhwc_f32(size_t top, size_t right, size_t bottom,
                                                        size_t left, size_t kernel_h,
                                                        size_t kernel_w, size_t stride_h,
                                                        size_t stride_w, size_t channels, size_t,
                                                        size_t, float min, float max,
                                                        uint32_t flags, xnn_operator_t* made) {
  return adapter::Make(made, channels, ::xnn_create_average_pooling2d_nhwc_f32, top, right, bottom,
                       left, kernel_h, kernel_w, stride_h, stride_w, min, max, flags);
}
inline xnn_status xnn_setup_average_pooling2d_nhwc_f32(xnn_operator_t op, size_t batch,
                                                       size_t height, size_t width, const float* in,
                                                       float* out, pthreadpool_t threads) {
  const size_t c = op->channels;
  adapter::Workspace work;
  return work.Then(::xnn_reshape_average_pooling2d_nhwc_f32(op->main.get(), batch, height, width, c,
                                                            c, c, &work.size, &work.alignment,
                                                            nullptr, nullptr, threads),
                   ::xnn_setup_average_pooling2d_nhwc_f32, op, in, out);
}

inline xnn_status xnn_create_global_average_pooling_nwc_f32(size_t channels, size_t, size_t,
                                                            float min, float max, uint32_t flags,
                                                            xnn_operator_t* made) {
  if (min > -INFINITY || max < INFINITY) return xnn_status_unsupported_parameter;
  return adapter::Make(made, channels, ::xnn_create_reduce_nd, xnn_reduce_mean, xnn_datatype_fp32,
                       nullptr, nullptr, flags);
}
inline xnn_status xnn_setup_global_average_pooling_nwc_f32(xnn_operator_t op, size_t batch,
                                                           size_t pixels, const float* in,
                                                           float* out, pthreadpool_t threads) {
  const std::array dims = {batch, pixels, op->channels};
  const int64_t axis = 1;
  // Given a workspace, it would try to convert its sums as for a narrower type.
  return adapter::Then(::xnn_reshape_reduce_nd(op->main.get(), 1, &axis, dims.size(), dims.data(),
                                               nullptr, nullptr, threads),
                       ::xnn_setup_reduce_nd, op->main.get(), nullptr, in, out);
}

// The library's operator is now made for one size of output, so only the setup can make it.
inline xnn_status xnn_create_resize_bilinear2d_nhwc_f32(size_t channels, size_t, size_t,
                                                        uint32_t flags, xnn_operator_t* made) {
  *made = new AdaptedOperator{.channels = channels, .flags = flags};
  return xnn_status_success;
}
inline xnn_status xnn_setup_resize_bilinear2d_nhwc_f32(xnn_operator_t op, size_t batch,
                                                       size_t height, size_t width,
                                                       size_t new_height, size_t new_width,
                                                       const float* in, float* out,
                                                       pthreadpool_t threads) {
  const xnn_status status = adapter::Own(op->main, ::xnn_create_resize_bilinear2d_nhwc_f32,
                                         new_height, new_width, op->flags);
  if (status != xnn_status_success) return status;
  const size_t c = op->channels;
  adapter::Workspace work;
  return work.Then(
      ::xnn_reshape_resize_bilinear2d_nhwc_f32(op->main.get(), batch, height, width, c, c, c,
                                               &work.size, &work.alignment, threads),
      ::xnn_setup_resize_bilinear2d_nhwc_f32, op, in, out);
}

}  // namespace oarlock::xnnpack
