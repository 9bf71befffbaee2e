#pragma once

#include "lite/ir/graph.h"
#include "lite/ops/type_rules.h"

namespace oarlock::ir {

// Sets the types of a model's inputs from what its file declares.
void DeclareInputTypes(Graph& graph, ops::Certainty certainty);

// Sets the type of every other value from those of the graph's inputs, by each op's type rule.
// Types go into regions and come out of them.
void InferTypes(Graph& graph, ops::Certainty certainty);

}  // namespace oarlock::ir
