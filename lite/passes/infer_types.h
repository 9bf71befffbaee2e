#pragma once

#include "lite/ir/graph.h"

namespace oarlock::ir {

// Sets the type of every value.
void InferTypes(Graph& graph);

}  // namespace oarlock::ir
