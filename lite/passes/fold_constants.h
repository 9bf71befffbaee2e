#pragma once

#include "lite/ir/graph.h"
#include "oarlock/limits.h"

namespace oarlock::ir {

// True if a reference kernel runs the node and equal inputs give equal results.
bool IsRepeatable(const Node& node);

// Replaces the nodes whose inputs are all constants by their results. A node that fails stays, so
// that the run reports it. A weight that is only rearranged or rescaled is computed when it is
// read, so that it is not held beside its packed form, and a product reads a transposed one as it
// is stored.
void FoldConstants(Graph& graph, const Limits& limits);

}  // namespace oarlock::ir
