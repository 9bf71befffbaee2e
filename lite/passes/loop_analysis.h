// What stays the same from one turn of a loop to the next, and what a turn only adds to. The
// executor computes the former once for each loop, when a turn first reaches it, so nothing runs
// that the loop would not have run.
#pragma once

#include <optional>
#include <vector>

#include "lite/ir/graph.h"

namespace oarlock::ir {

// For a graph inside a loop, whether each of its inputs is invariant: the same in every turn of the
// innermost loop around it. Absent outside loops.
using LoopInputs = std::optional<std::vector<bool>>;

// Which values are invariant without any node running: those inputs, and the constants. Outside
// loops none is.
std::vector<bool> InvariantSources(const Graph& graph, const LoopInputs& loop);

// True if equal inputs give equal results, in the node's regions too.
bool IsDeterministic(const Node& node);

// Marks the node's results as invariant if all its inputs are, and says whether it did. The node
// must be deterministic.
bool SpreadInvariance(const Node& node, std::vector<bool>& is_invariant);

// For the regions of an `if` or a `while` in a graph that has `loop` and `is_invariant`.
LoopInputs LoopInputsOf(const Node& node, const LoopInputs& loop,
                        const std::vector<bool>& is_invariant);

// All the invariant values of a graph.
std::vector<bool> InvariantValues(const Graph& graph, const LoopInputs& loop);

// The invariant results that a node which is not invariant reads.
std::vector<ValueId> InvariantFrontier(const Graph& graph, const std::vector<bool>& is_invariant);

// For each node of a graph inside a loop, whether it is a concat or set_value on the way from a
// changing input to an output, as that of a key-value cache is.
std::vector<bool> StateUpdates(const Graph& graph, const std::vector<bool>& is_invariant);

}  // namespace oarlock::ir
