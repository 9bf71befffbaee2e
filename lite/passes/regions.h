// Rewrites of `if` and `while` that leave less to pass into and out of their regions.
#pragma once

#include "lite/ir/graph.h"

namespace oarlock::ir {

// In the graph and all its regions: merges neighbouring `if`s that test one condition, bypasses the
// values that an `if` or a `while` hands through unchanged, and drops those that nothing needs.
// PaddlePaddle 2 writes one if-else as two blocks and a selection for each result. Until those are
// one `if`, the first block cannot update a tensor in place, since the second still reads it.
void SimplifyRegions(Graph& graph);

// Makes the constants that the graph's regions take their own, so that passes and delegates know
// them there. A transposed constant goes in with its transposition, which a product may absorb.
void MoveConstantsIntoRegions(Graph& graph);

}  // namespace oarlock::ir
