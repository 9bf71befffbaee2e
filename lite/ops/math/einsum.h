#pragma once

#include <vector>

#include "lite/ir/graph.h"

namespace oarlock::ops {

// For operands of these ranks, a number for the label of each axis: of each operand, and then of
// the result. An equation that does not fit is an Error.
std::vector<Shape> EinsumLabels(const ir::Node& node, std::span<const int> ranks);

}  // namespace oarlock::ops
