// The source of chance for every random op.
#pragma once

#include <random>

#include "lite/ops/op_context.h"

namespace oarlock::ops {

// Starts from the op's attribute `seed`. Without one, or with 0 or -1, each call gets new numbers,
// which follow from the session's seed if it has one.
std::mt19937_64 Engine(OpContext& op);

}  // namespace oarlock::ops
