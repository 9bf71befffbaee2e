#pragma once

#include "lite/ir/graph.h"

namespace oarlock::ir {

// As RemoveDeadNodes(), but it follows values through regions: it also drops the inputs, results
// and variables of an `if` or a `while` that no output and no assertion needs, such as a counter
// that only feeds itself. The time is linear in the size of the graph and its regions.
void RemoveDeadResults(Graph& graph);

}  // namespace oarlock::ir
