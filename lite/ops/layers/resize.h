// The shape rule and the sampling of the *_interp_v2 ops, for every kernel that computes one.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "lite/ops/op_context.h"

namespace oarlock::ops {

struct ResizeAttrs {
  explicit ResizeAttrs(ir::DictionaryAttribute attrs);

  bool align_corners;
  bool half_pixel;  // Linear sampling measures from the centres of pixels.
  bool channels_last;
};

struct ResizeAxis {
  int64_t in = 1;
  int64_t out = 1;
  float ratio = 0;  // Input pixels for each output pixel.
};

struct ResizeGeometry {
  Shape output;                    // Channels first.
  std::array<ResizeAxis, 3> axes;  // The spatial axes in order: height and width for an image.
};

// `input` is channels first. The dimensions come from the first of SizeTensor, OutSize, Scale, the
// attribute `scale`, and out_d, out_h and out_w. A scale also sets the ratio, unless the attribute
// `ratio_from_dims` is true, as import makes it for the first version of these ops. For files of
// Paddle 3.3 it sets `scale_in_double`, and perhaps `centre_lone_pixel`, without which an output of
// one pixel is the input's first.
ResizeGeometry ResizeGeometryOf(OpContext& op, const Shape& input);

// Brings a position, which may be far outside, to a pixel at or before it.
inline int64_t PixelAt(const ResizeAxis& axis, double position) {
  return static_cast<int64_t>(std::clamp(position, 0.0, static_cast<double>(axis.in - 1)));
}

inline int64_t NearestSource(const ResizeAttrs& attrs, const ResizeAxis& axis, int64_t index) {
  const float position = axis.ratio * static_cast<float>(index);
  return PixelAt(axis, attrs.align_corners ? std::round(position) : position);
}

// The sample is x[low] * (1 - weight) + x[high] * weight.
struct LinearSource {
  int64_t low;
  int64_t high;
  float weight;
};

inline LinearSource LinearSourceAt(const ResizeAttrs& attrs, const ResizeAxis& axis,
                                   int64_t index) {
  const auto i = static_cast<float>(index);
  const float position =
      attrs.half_pixel ? std::max(axis.ratio * (i + 0.5F) - 0.5F, 0.0F) : axis.ratio * i;
  const int64_t low = PixelAt(axis, position);
  if (low == axis.in - 1) return {low, low, 0};
  return {low, low + 1, position - static_cast<float>(low)};
}

}  // namespace oarlock::ops
