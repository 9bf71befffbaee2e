// The attributes and shape rules of grid_sampler and deformable_conv, for every kernel of theirs.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "lite/ops/layers/conv.h"

namespace oarlock::ops {

struct GridAttrs {
  explicit GridAttrs(const OpContext& op) : align_corners(op.Attr<bool>("align_corners", true)) {
    const std::string_view mode = op.Attr<std::string>("mode", "bilinear");
    const std::string_view padding = op.Attr<std::string>("padding_mode", "zeros");
    nearest = mode == "nearest";
    reflect = padding == "reflection";
    clamp = reflect || padding == "border";
    if (!nearest && mode != "bilinear") Unsupported("the mode {} is not known", mode);
    if (!clamp && padding != "zeros") Unsupported("the padding_mode {} is not known", padding);
  }

  // From a coordinate in which the image spans -1 to 1, to pixels.
  template <typename T>
  T Position(T coordinate, int64_t dim) const {
    const T margin = align_corners ? 0 : 0.5;
    const auto span = static_cast<T>(align_corners ? dim - 1 : dim);
    T position = (coordinate + 1) * (span / 2) - margin;
    if (reflect && span > 0) {
      const T folded = std::fmod(std::abs(position + margin), 2 * span);
      position = std::min(folded, 2 * span - folded) - margin;
    }
    if (clamp) position = std::min(std::max(position, T{0}), static_cast<T>(dim - 1));
    return nearest ? std::round(position) : position;
  }

  bool align_corners;
  bool nearest;
  bool reflect;
  bool clamp;
};

// The shape of grid_sampler's result.
Shape SampledShape(const Shape& x, const Shape& grid);

// Checks the shapes of Offset and Mask, and returns how many groups of channels have their own.
int64_t DeformableGroups(const OpContext& op, const WindowGeometry& g, const Shape& offset,
                         const std::optional<Shape>& mask);

}  // namespace oarlock::ops
