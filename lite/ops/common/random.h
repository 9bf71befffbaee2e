// The source of chance for every random op.
#pragma once

#include <random>

#include "lite/ops/op_context.h"

namespace oarlock::ops {

// Starts from the op's attribute `seed`. Without one, or with 0 or -1, each run gets new numbers.
std::mt19937_64 Engine(const OpContext& op);

}  // namespace oarlock::ops
