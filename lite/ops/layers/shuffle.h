#pragma once

#include "lite/ops/common/window.h"

namespace oarlock::ops {

// pixel_shuffle, pixel_unshuffle and channel_shuffle read their input with the shape `parts`, and
// put those axes in another order.
struct Shuffle {
  Shape parts;
  Shape order;
  Shape out;
};
Shuffle ShuffleOf(const OpContext& op, const Shape& x);

// For the ops that cut images into patches, which list their paddings as top, left, bottom, right.
WindowGeometry PatchGeometry(const OpContext& op, Name kernel_attr, const Shape& images);

}  // namespace oarlock::ops
