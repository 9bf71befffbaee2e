#pragma once

#include "lite/ir/graph.h"

namespace oarlock::ir {

// Turns a constant input that stands for an attribute, such as the Min of a clip, into that
// attribute. Delegates and other passes look only at attributes, and formats differ in which of the
// two forms they write.
void InlineConstantOperands(Graph& graph);

}  // namespace oarlock::ir
