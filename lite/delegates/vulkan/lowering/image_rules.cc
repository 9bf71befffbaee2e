// Pooling and resampling.
#include "lite/delegates/vulkan/lowering/images.h"
#include "lite/delegates/vulkan/lowering/lowering.h"
#include "lite/delegates/vulkan/lowering/rows.h"
#include "lite/delegates/vulkan/lowering/rules.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/layers/pool.h"
#include "lite/ops/layers/resize.h"
#include "lite/ops/layers/sampling.h"

namespace oarlock::vulkan {
namespace {

int Flag(bool value) { return value ? 1 : 0; }

void LowerPool(Lowering& lowering) {
  ops::PoolAttrs attrs(lowering.node().attrs);
  if (lowering.node().Input("ksize") != ir::kNoValue) {
    attrs.ksize = Shape(ops::IntsArgument(lowering.op(), "ksize"));
  }
  const View x = lowering.Read("X");
  const ops::WindowGeometry g =
      ops::PoolGeometry(attrs, ops::LogicalShape(x.shape, attrs.channels_last));
  const ImageAxes axes(attrs.channels_last);
  const auto covers = [&](const ops::WindowAxis& axis) {
    const ops::PoolWindow window = ops::PoolWindowAt(attrs, axis, 0);
    return axis.out == 1 && window.start == 0 && window.end == axis.in && window.divisor == axis.in;
  };
  if (!attrs.is_max && covers(g.h) && covers(g.w)) {
    return lowering.Give(Mean(lowering, x, ops::AxisSet().set(axes.order[1]).set(axes.order[2])));
  }
  if (attrs.adaptive) Pair(g.h.in * (g.h.out + 1), g.w.in * (g.w.out + 1));
  Work work = axes.Start(lowering, kPool, "pool", x, lowering.result_shape());
  work.SetParams(PoolParams{WindowOf(g), Flag(attrs.is_max), Flag(attrs.adaptive),
                            Flag(!attrs.adaptive && !attrs.exclusive),
                            Flag(!attrs.adaptive && attrs.divide_by_window)});
  lowering.Give(std::move(work));
}

void LowerResize(Lowering& lowering) {
  if (lowering.InputShape("X") == lowering.result_shape()) return lowering.Give(lowering.Read("X"));
  const ops::ResizeAttrs attrs(lowering.node().attrs);
  const View x = lowering.Read("X");
  const auto [height, width, unused] =
      ops::ResizeGeometryOf(lowering.op(), ops::LogicalShape(x.shape, attrs.channels_last)).axes;
  Work work =
      ImageAxes(attrs.channels_last).Start(lowering, kResize, "resize", x, lowering.result_shape());
  work.SetParams(ResizeParams{Pair(height.in, width.in),
                              {height.ratio, width.ratio},
                              Flag(lowering.node().Is("nearest_interp_v2")),
                              Flag(attrs.align_corners),
                              Flag(attrs.half_pixel)});
  lowering.Give(std::move(work));
}

void LowerGridSampler(Lowering& lowering) {
  const ops::GridAttrs attrs(lowering.op());
  const View x = lowering.Read("X");
  const View grid = lowering.Read("Grid");
  Work work =
      ImageAxes(false).Start(lowering, kGridSampler, "grid_sampler", x, lowering.result_shape());
  work.operands.push_back({grid, lowering.PlaceOf(grid, ImageAxes(true).coordinates)});
  work.SetParams(GridParams{Pair(x.shape[2], x.shape[3]), Flag(attrs.nearest),
                            Flag(attrs.align_corners), Flag(attrs.reflect), Flag(attrs.clamp)});
  lowering.Give(std::move(work));
}

}  // namespace

std::span<const Rule> ImageRules() {
  using delegates::Signature;
  static constexpr Rule kRules[] = {
      {"pool2d", {"X"}, LowerPool},
      {"nearest_interp_v2", {"X", Signature::kImages}, LowerResize},
      {"bilinear_interp_v2", {"X"}, LowerResize},
      {"grid_sampler", {"X Grid", Signature::kImages, "Output"}, LowerGridSampler},
  };
  return kRules;
}

}  // namespace oarlock::vulkan
