#pragma once

#include "lite/ir/graph.h"
#include "oarlock/limits.h"

namespace oarlock::ir {

// True if a reference kernel runs the node and equal inputs give equal results.
bool IsRepeatable(const Node& node);

// Replaces the nodes whose inputs are all constants by their results. A node that fails stays, so
// that the run reports it.
void FoldConstants(Graph& graph, const Limits& limits);

}  // namespace oarlock::ir
