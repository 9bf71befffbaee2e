// Rewrites that keep a graph's results. None of them enters regions.
#pragma once

#include <functional>

#include "lite/ir/graph.h"

namespace oarlock::ir {

// Drops the nodes that no output and no assertion needs, and lets go of the constants that nothing
// reads.
void RemoveDeadNodes(Graph& graph);

// Drops copies, and scales by 1.
void RemoveIdentities(Graph& graph);

// Keeps one of each set of nodes with equal types, attributes and inputs, among those that are
// `repeatable`.
void MergeDuplicateNodes(Graph& graph, const std::function<bool(const Node&)>& repeatable);

// Folds batch norm, and constant factors and offsets, into the convolution before them.
void FoldIntoConvolutions(Graph& graph);

}  // namespace oarlock::ir
