#pragma once

#include "lite/ops/common/window.h"

namespace oarlock::ops {

// For the ops that cut images into patches, which list their paddings as top, left, bottom, right.
WindowGeometry PatchGeometry(const OpContext& op, Name kernel_attr, const Shape& images);

}  // namespace oarlock::ops
