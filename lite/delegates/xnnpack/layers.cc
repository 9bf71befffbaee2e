// The kernels that have weights.
#include <vector>

#include "lite/delegates/xnnpack/kernels.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/layers/conv.h"
#include "lite/ops/math/matmul.h"

namespace oarlock::xnnpack {
namespace {

using ops::WindowAxis;
using ops::WindowGeometry;
using runtime::KernelContext;

// Moves the input channels, which are the rows of each of `count` matrices, to the end.
std::vector<float> InputChannelsLast(const Constant& filter, int64_t count, int64_t rows) {
  const std::vector<float> stored = filter.ToFloats();
  std::vector<float> moved(stored.size());
  ops::TransposeMatrices(stored.data(), count, rows, std::ssize(stored) / count / rows,
                         moved.data());
  return moved;
}

const float* DataOrNull(const ConstantPtr& constant) {
  return constant != nullptr ? static_cast<const float*>(constant->data()) : nullptr;
}

Shape LogicalImage(const Tensor& x) {
  ops::RequireRank(x, 4, "the input");
  return ChannelsFirst(x.shape);
}

// Paddle gives one output even where the padded input is a little short of one window.
int64_t PadEnd(const WindowAxis& axis) {
  return std::max(axis.pad_end, axis.extent() - axis.in - axis.pad_begin);
}

// The outputs past those that the input's size alone would give.
int64_t Adjustment(const WindowAxis& axis) {
  return axis.out + axis.pad_begin + axis.pad_end - (axis.in - 1) * axis.stride - axis.extent();
}

}  // namespace

KernelPtr Convolution(ConstantPtr filter, ConstantPtr bias, OperatorOptions options) {
  return MakeKernel(
      [filter = std::move(filter), bias = std::move(bias), options](KernelContext& op) {
        const ops::ConvAttrs attrs(op.node().attrs);
        const Tensor& x = op.Input("X");
        const WindowGeometry g = ops::ConvGeometry(attrs, LogicalImage(x), filter->shape());
        Tensor& out = op.Output("Out", x.dtype, ChannelsLast(g.OutputShape()));
        if (!ops::MustFill(op, out)) return;
        CheckPointerTable(op, g);
        const Shape pads{g.h.pad_begin, PadEnd(g.w), PadEnd(g.h), g.w.pad_begin};
        const int64_t inputs = g.in_channels / attrs.groups;
        Operator::Run(
            op, pads, x, x, out,
            [&](xnn_operator_t* made) {
              return xnn_create_convolution2d_nhwc_f32(
                  pads[0], pads[1], pads[2], pads[3], g.h.kernel, g.w.kernel, g.h.stride,
                  g.w.stride, g.h.dilation, g.w.dilation, attrs.groups, inputs,
                  g.out_channels / attrs.groups, g.in_channels, g.out_channels,
                  InputChannelsLast(*filter, g.out_channels, inputs).data(), DataOrNull(bias),
                  options.min, options.max, options.flags, made);
            },
            [&](xnn_operator_t handle, pthreadpool_t threads) {
              return xnn_setup_convolution2d_nhwc_f32(handle, g.batch, g.h.in, g.w.in,
                                                      x.data<float>(), out.data<float>(), threads);
            });
      });
}

KernelPtr TransposedConvolution(ConstantPtr filter, ConstantPtr bias, OperatorOptions options) {
  return MakeKernel([filter = std::move(filter), bias = std::move(bias),
                     options](KernelContext& op) {
    const ops::ConvAttrs attrs(op.node().attrs);
    const Tensor& x = op.Input("X");
    const WindowGeometry g = ops::ConvTransposeGeometry(attrs, LogicalImage(x), filter->shape());
    Tensor& out = op.Output("Out", x.dtype, ChannelsLast(g.OutputShape()));
    if (!ops::MustFill(op, out)) return;
    CheckPointerTable(op, g);
    const Shape pads{g.h.pad_begin, g.w.pad_end, g.h.pad_end, g.w.pad_begin};
    const int64_t inputs = g.in_channels / attrs.groups;
    Operator::Run(
        op, pads, x, x, out,
        [&](xnn_operator_t* made) {
          return xnn_create_deconvolution2d_nhwc_f32(
              pads[0], pads[1], pads[2], pads[3], g.h.kernel, g.w.kernel, g.h.stride, g.w.stride,
              g.h.dilation, g.w.dilation, attrs.groups, inputs, g.out_channels / attrs.groups,
              g.in_channels, g.out_channels,
              InputChannelsLast(*filter, attrs.groups, inputs).data(), DataOrNull(bias),
              options.min, options.max, options.flags, made);
        },
        [&](xnn_operator_t handle, pthreadpool_t threads) {
          return xnn_setup_deconvolution2d_nhwc_f32(handle, g.batch, g.h.in, g.w.in,
                                                    Adjustment(g.h), Adjustment(g.w),
                                                    x.data<float>(), out.data<float>(), threads);
        });
  });
}

KernelPtr FullyConnected(ConstantPtr weights, OperatorOptions options) {
  return MakeKernel([weights = std::move(weights), options](KernelContext& op) {
    const Tensor& x = op.Input("X");
    const ops::MatmulGeometry g = ops::ParseMatmul(op.node(), x.shape, weights->shape());
    Tensor& out = op.Output("Out", x.dtype, g.out);
    if (!ops::MustFill(op, out)) return;
    Operator::Run(
        op, {}, x, x, out,
        [&](xnn_operator_t* made) {
          // XNNPACK's own order is that of Paddle's transposed weights.
          const uint32_t order = g.transpose_y ? 0 : XNN_FLAG_TRANSPOSE_WEIGHTS;
          return xnn_create_fully_connected_nc_f32(g.k, g.n, g.k, g.n, weights->ToFloats().data(),
                                                   nullptr, options.min, options.max,
                                                   options.flags | order, made);
        },
        [&](xnn_operator_t handle, pthreadpool_t threads) {
          return xnn_setup_fully_connected_nc_f32(handle, out.size() / g.n, x.data<float>(),
                                                  out.data<float>(), threads);
        });
  });
}

KernelPtr Prelu(ConstantPtr slopes, uint32_t flags) {
  return MakeKernel([slopes = std::move(slopes), flags](KernelContext& op) {
    const Tensor& x = op.Input("X");
    const int64_t channels = LogicalImage(x)[1];
    ops::Require(channels == slopes->shape().size(), "Alpha has {} values for {} channels",
                 slopes->shape().size(), channels);
    Tensor& out = op.Output("Out", x.dtype, x.shape);
    if (!ops::MustFill(op, out)) return;
    Operator::Run(
        op, {}, x, x, out,
        [&](xnn_operator_t* made) {
          return xnn_create_prelu_nc_f32(channels, channels, channels, DataOrNull(slopes), flags,
                                         made);
        },
        [&](xnn_operator_t handle, pthreadpool_t threads) {
          return xnn_setup_prelu_nc_f32(handle, x.size() / channels, x.data<float>(),
                                        out.data<float>(), threads);
        });
  });
}

}  // namespace oarlock::xnnpack
