#pragma once

#include "lite/ops/common/arguments.h"

namespace oarlock::ops {

// The axes over which reduce_sum or one of its kin reduces a tensor of `rank`.
AxisSet ReducedAxes(OpContext& op, int rank);

}  // namespace oarlock::ops
