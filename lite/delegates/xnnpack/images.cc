// Pooling, resizing and the changes of layout.
#include <algorithm>

#include "lite/delegates/xnnpack/kernels.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/layers/pool.h"
#include "lite/ops/layers/resize.h"
#include "lite/ops/registry.h"

namespace oarlock::xnnpack {
namespace {

using ops::WindowAxis;
using ops::WindowGeometry;
using runtime::KernelContext;

void RunReference(KernelContext& op) { ops::FindOp(op.node().type.value())->kernel(op); }

// In ceil mode the last window reaches past the padding that the op asks for.
int64_t PadEnd(const WindowAxis& axis) {
  return std::max<int64_t>(axis.Source(axis.out - 1, axis.kernel) - axis.in, 0);
}

// XNNPACK counts no padding in an average, and needs each window to meet the input. Later ones
// also refuse gaps between windows.
bool CanSlide(const ops::PoolAttrs& attrs, const WindowAxis& axis) {
  if (OARLOCK_XNNPACK_YEAR > 2022 && axis.stride > axis.kernel) return false;
  return axis.pad_begin < axis.kernel && PadEnd(axis) < axis.kernel &&
         (attrs.is_max || attrs.exclusive || axis.pad_begin == 0);
}

void AverageAll(KernelContext& op, const Tensor& x, Tensor& out, OperatorOptions options) {
  const int64_t channels = x.shape[3];
  Operator::Run(
      op, {channels}, x, x, out,
      [&](xnn_operator_t* made) {
        return xnn_create_global_average_pooling_nwc_f32(channels, channels, channels, options.min,
                                                         options.max, options.flags, made);
      },
      [&](xnn_operator_t handle, pthreadpool_t threads) {
        return xnn_setup_global_average_pooling_nwc_f32(
            handle, x.shape[0], x.shape.Product(1, 3), x.data<float>(), out.data<float>(), threads);
      });
}

void Slide(KernelContext& op, const WindowGeometry& g, bool is_max, const Tensor& x, Tensor& out,
           OperatorOptions options) {
  const int64_t channels = g.in_channels;
  Operator::Run(
      op, x.shape, x, x, out,
      [&](xnn_operator_t* made) {
        return is_max ? xnn_create_max_pooling2d_nhwc_f32(
                            g.h.pad_begin, PadEnd(g.w), PadEnd(g.h), g.w.pad_begin, g.h.kernel,
                            g.w.kernel, g.h.stride, g.w.stride, 1, 1, channels, channels, channels,
                            ops::kMaxPoolStart, options.max, options.flags, made)
                      : xnn_create_average_pooling2d_nhwc_f32(
                            g.h.pad_begin, PadEnd(g.w), PadEnd(g.h), g.w.pad_begin, g.h.kernel,
                            g.w.kernel, g.h.stride, g.w.stride, channels, channels, channels,
                            options.min, options.max, options.flags, made);
      },
      [&](xnn_operator_t handle, pthreadpool_t threads) {
        return (is_max ? xnn_setup_max_pooling2d_nhwc_f32 : xnn_setup_average_pooling2d_nhwc_f32)(
            handle, g.batch, g.h.in, g.w.in, x.data<float>(), out.data<float>(), threads);
      });
}

ops::ResizeGeometry ResizeGeometryOf(KernelContext& op) {
  const Tensor& x = op.Input("X");
  ops::RequireRank(x, 4, "X");
  return ops::ResizeGeometryOf(op, ChannelsFirst(x.shape));
}

// XNNPACK takes the ratio from the images' sizes, whereas Paddle may take it from a scale.
bool RatioFollowsSizes(const ops::ResizeAttrs& attrs, const ops::ResizeAxis& axis) {
  return attrs.align_corners ||
         axis.ratio == static_cast<float>(axis.in) / static_cast<float>(axis.out);
}

// Transposes the matrix of each image, in tiles that stay in the cache.
void ChangeLayout(KernelContext& op, const Shape& shape, int64_t rows, int64_t columns) {
  constexpr int64_t kTile = 16;
  const Tensor& x = op.Input("X");
  x.Expect(DataType::kFloat32);
  if (rows == 1 || columns == 1) {
    op.OutputView("Out", x, shape);
    return;
  }
  Tensor& out = op.Output("Out", x.dtype, shape);
  if (!ops::MustFill(op, out)) return;
  for (int64_t image = 0; image < x.size(); image += rows * columns) {
    const float* from = x.data<float>() + image;
    float* to = out.data<float>() + image;
    for (int64_t top = 0; top < rows; top += kTile) {
      const int64_t bottom = std::min(top + kTile, rows);
      for (int64_t column = 0; column < columns; ++column) {
        for (int64_t row = top; row < bottom; ++row) {
          to[column * rows + row] = from[row * columns + column];
        }
      }
    }
  }
}

}  // namespace

KernelPtr Pool(uint32_t flags) {
  return MakeKernel([options = OperatorOptions{.flags = flags}](KernelContext& op) {
    ops::PoolAttrs attrs(op.node().attrs);
    const Tensor& x = op.Input("X");
    ops::RequireRank(x, 4, "X");
    if (attrs.adaptive) attrs.global = true;  // Only that to a single pixel is taken.
    attrs.adaptive = false;
    const WindowGeometry g = ops::PoolGeometry(attrs, ChannelsFirst(x.shape));
    const bool averages_all = attrs.global && !attrs.is_max;
    if (!averages_all && (g.taps() == 1 || !CanSlide(attrs, g.h) || !CanSlide(attrs, g.w))) {
      RunReference(op);
      return;
    }
    Tensor& out = op.Output("Out", x.dtype, ChannelsLast(g.OutputShape()));
    if (!ops::MustFill(op, out)) return;
    if (averages_all) {
      AverageAll(op, x, out, options);
    } else {
      CheckPointerTable(op, g);
      Slide(op, g, attrs.is_max, x, out, options);
    }
  });
}

KernelPtr BilinearResize(uint32_t flags) {
  return MakeKernel([flags](KernelContext& op) {
    const ops::ResizeAttrs attrs(op.node().attrs);
    const ops::ResizeGeometry g = ResizeGeometryOf(op);
    const ops::ResizeAxis& h = g.axes[0];
    const ops::ResizeAxis& w = g.axes[1];
    if (!RatioFollowsSizes(attrs, h) || !RatioFollowsSizes(attrs, w)) {
      RunReference(op);
      return;
    }
    const Tensor& x = op.Input("X");
    Tensor& out = op.Output("Out", x.dtype, ChannelsLast(g.output));
    if (!ops::MustFill(op, out)) return;
    const int64_t channels = x.shape[3];
    const uint32_t sampling = attrs.align_corners ? XNN_FLAG_ALIGN_CORNERS
                              : attrs.half_pixel  ? 0
                                                  : XNN_FLAG_TENSORFLOW_LEGACY_MODE;
    Operator::Run(
        op, {channels}, x, x, out,
        [&](xnn_operator_t* made) {
          return xnn_create_resize_bilinear2d_nhwc_f32(channels, channels, channels,
                                                       flags | sampling, made);
        },
        [&](xnn_operator_t handle, pthreadpool_t threads) {
          return xnn_setup_resize_bilinear2d_nhwc_f32(handle, x.shape[0], h.in, w.in, h.out, w.out,
                                                      x.data<float>(), out.data<float>(), threads);
        });
  });
}

// XNNPACK has no such operator. Copying pixels here saves two changes of layout.
KernelPtr NearestResize() {
  return MakeKernel([](KernelContext& op) {
    const ops::ResizeAttrs attrs(op.node().attrs);
    const ops::ResizeGeometry g = ResizeGeometryOf(op);
    const Tensor& x = op.Input("X");
    Tensor& out = op.Output("Out", x.dtype, ChannelsLast(g.output));
    if (!ops::MustFill(op, out)) return;
    const ops::ResizeAxis& h = g.axes[0];
    const ops::ResizeAxis& w = g.axes[1];
    const int64_t channels = x.shape[3];
    float* to = out.data<float>();
    for (int64_t row = 0; row < x.shape[0] * h.out; ++row) {
      const int64_t source = row / h.out * h.in + ops::NearestSource(attrs, h, row % h.out);
      const float* from = x.data<float>() + source * w.in * channels;
      for (int64_t i = 0; i < w.out; ++i) {
        to = std::copy_n(from + ops::NearestSource(attrs, w, i) * channels, channels, to);
      }
    }
  });
}

KernelPtr ToChannelsLast() {
  return MakeKernel([](KernelContext& op) {
    const Tensor& x = op.Input("X");
    ops::RequireRank(x, 4, "the input");
    ChangeLayout(op, ChannelsLast(x.shape), x.shape[1], x.shape.Product(2, 4));
  });
}

KernelPtr ToChannelsFirst() {
  return MakeKernel([](KernelContext& op) {
    const Shape& shape = op.Input("X").shape;
    ChangeLayout(op, ChannelsFirst(shape), shape.Product(1, 3), shape[3]);
  });
}

}  // namespace oarlock::xnnpack
