// What becomes of quantize_levels and dequantize_levels. Import writes each quantisation as a pair
// of them whose result is the levels as floats. docs/internals/narrow.md follows one layer through
// these passes.
#pragma once

#include "lite/ir/graph.h"
#include "lite/ops/type_rules.h"

namespace oarlock::ir {

// The fallback: computes both ops with float arithmetic, in regions too.
void ExpandQuantization(Graph& graph);

// Whether a tensor or a scale of these ops is neither float32 nor levels. Only that fallback keeps
// its type. It may infer the graph's types.
bool QuantizesOtherTypes(Graph& graph, ops::Certainty certainty);

// Does that for all but the pairs that quantise a whole tensor by one known factor. Constants must
// have been folded.
void SimplifyQuantization(Graph& graph);

// Puts a dequantize_levels of its own in front of each layer that can work on integers, and for a
// matrix product a quantize_levels too. The pairs that no such layer reads become float arithmetic.
// It needs the graph's types, and returns whether it changed the graph.
bool ArrangeQuantization(Graph& graph);

// Whether `node` is a convolution or a matrix product whose weights are int8 levels with one scale
// for each output channel, and whose sums of products of levels fit int32.
bool TakesLevels(const Graph& graph, const Node& node);

// For a node whose inputs are constants: its result as a scaled constant if it widens or scales a
// narrow weight, and else null.
ConstantPtr FoldDequantization(const Graph& graph, const Node& node);

}  // namespace oarlock::ir
