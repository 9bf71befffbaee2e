#pragma once

#include <vector>

#include "lite/ir/graph.h"
#include "oarlock/limits.h"

namespace oarlock::ops {

// Runs the reference kernel of a node whose inputs are all constants of `graph`, and gives one
// result for each output. It is empty if a result has a LoD or is a tensor array, which a constant
// cannot hold. The kernel's Errors pass through.
std::vector<ConstantPtr> Evaluate(const ir::Graph& graph, const ir::Node& node,
                                  const Limits& limits);

}  // namespace oarlock::ops
