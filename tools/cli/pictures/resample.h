// Resizing as OpenCV and Pillow do, since that is what networks were trained on.
#pragma once

#include "tools/cli/pictures/raster.h"

namespace oarlock::cli {

enum class Filter {
  // OpenCV's, in the order of its numbers. Only kArea averages when it shrinks.
  kNearest,
  kLinear,
  kCubic,
  kArea,
  kLanczos,
  // Pillow's, which widen as they shrink.
  kPillowNearest,
  kPillowLinear,
  kPillowCubic,
  kPillowBox,
  kPillowLanczos,
};

struct Resampling {
  Size size;
  Filter filter = Filter::kLinear;
  // New pixels for each old one, on both axes; 0 if that follows from the sizes.
  double scale = 0;
  // Rounds to whole levels from 0 to 255. Those libraries round in fixed point, so their results
  // can differ from these by a level.
  bool whole_levels = true;
};

// For uint8_t and float.
template <typename T>
Raster<float> Resample(const Raster<T>& source, const Resampling& how, const Limits& limits);

}  // namespace oarlock::cli
