#pragma once

#include "lite/ir/graph.h"

namespace oarlock::ir {

// Moves the matrix products that give the same result in every iteration of a loop to before it.
// Attention decoders project their encoder's output that way. Only products move: the work then
// runs even if the loop does not, and other ops could fail on values that the loop never sees.
void HoistLoopInvariants(Graph& graph);

}  // namespace oarlock::ir
