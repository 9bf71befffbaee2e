#pragma once

#include "lite/convert/op_writer.h"

namespace oarlock::convert {

// Some ops of Paddle 1 are still in 2.6, but its oneDNN kernels, Paddle 3 or OpenVINO do not take
// them. If `op` is one, this writes newer ops with the same result and returns true.
bool WriteInPlaceOfLegacyOp(const Draft& op, OpWriter& writer);

}  // namespace oarlock::convert
