// What the rules for images share. Shaders name a pixel's element as (n, h, w, channel).
#pragma once

#include "lite/delegates/vulkan/lowering/builder.h"
#include "lite/ops/common/window.h"

namespace oarlock::vulkan {

// For a model's images, whose axes are NCHW or, if `channels_last`, NHWC.
struct ImageAxes {
  explicit ImageAxes(bool channels_last)
      : order(channels_last ? RowMajor(4) : kChannelsLast),
        coordinates{{order[0]}, {order[1]}, {order[2]}, {order[3]}} {}

  // Work whose first operand is the image `x`.
  Work Start(const Builder& builder, int pipeline, std::string_view name, const View& x,
             const Shape& result) const {
    return {pipeline, name, result, order, coordinates, {{x, builder.PlaceOf(x, coordinates)}}};
  }

  Shape order;
  Coordinates coordinates;
};

inline ivec2 Pair(int64_t height, int64_t width) { return {Narrow(height), Narrow(width)}; }

inline Window WindowOf(const ops::WindowGeometry& g) {
  // The furthest tap must be within the shaders' numbers too.
  Pair(g.h.Source(g.h.out, g.h.kernel), g.w.Source(g.w.out, g.w.kernel));
  return {Pair(g.h.in, g.w.in), Pair(g.h.kernel, g.w.kernel), Pair(g.h.stride, g.w.stride),
          Pair(g.h.dilation, g.w.dilation), Pair(g.h.pad_begin, g.w.pad_begin)};
}

}  // namespace oarlock::vulkan
