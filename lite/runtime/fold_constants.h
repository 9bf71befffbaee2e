#pragma once

#include "lite/ir/graph.h"
#include "oarlock/limits.h"

namespace oarlock::runtime {

// True if a reference kernel runs the node and equal inputs give equal results.
bool IsRepeatable(const ir::Node& node);

// Replaces the nodes whose inputs are all constants by their results. A node that fails stays, so
// that the run reports it.
void FoldConstants(ir::Graph& graph, const Limits& limits);

}  // namespace oarlock::runtime
