#pragma once

#include "lite/ir/graph.h"

namespace oarlock::ir {

// Sets Value::follows_from_shapes on the results that need no element of the graph's inputs, such
// as a computed shape or a detector's anchors. It needs the graph's types, and enters no regions.
void MarkShapeArithmetic(Graph& graph);

}  // namespace oarlock::ir
