// Rewrites for a delegate that has kernels for the graph's own ops, and the way back for others.
// The first kind need the graph's types, and leave the values that they add without any. They enter
// no regions, and return whether they changed the graph.
#pragma once

#include "lite/ir/graph.h"

namespace oarlock::ir {

// Has `where` read its operands themselves, and not the copies that Paddle has broadcast for it.
bool SimplifyWhere(Graph& graph);

// Makes one attention node of two products with a softmax between them.
bool FuseAttention(Graph& graph);

// Turns Paddle's way of padding an image, which goes through a volume, into pad2d. Has a
// convolution add the zeros that a padding before it would.
bool FusePadding(Graph& graph);

// Makes one convolution of two whose results are added, or of two in a row, where that saves
// arithmetic.
bool MergeConvolutions(Graph& graph);

// Takes the scaled_attention and rms_normalize nodes that import made apart into ops of
// PaddlePaddle 2.6, in regions too.
void ExpandFusedOps(Graph& graph);

}  // namespace oarlock::ir
