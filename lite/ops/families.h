// The table of each op family, defined in the file of its name.
#pragma once

#include <span>

#include "lite/ops/registry.h"

namespace oarlock::ops {

// Arithmetic and the handling of tensors.

// Network layers.

// Sequences, detection and control flow.

}  // namespace oarlock::ops
