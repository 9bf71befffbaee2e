// What the ops that order or group elements share.
#pragma once

#include <cstdint>

#include "lite/ops/op_context.h"
#include "lite/ops/type_rules.h"

namespace oarlock::ops {

// Integers in the order of the elements, so that one sort serves every type. NaN is the largest.
Ints OrderKeys(OpContext& op, const Tensor& x);
inline constexpr int64_t kNanKey = INT64_MAX;

// Out holds some of the slices of X, and every other output is a vector of positions or counts.
void UniqueTypes(TypeContext& op);

}  // namespace oarlock::ops
