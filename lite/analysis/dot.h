#pragma once

#include <string>

#include "lite/analysis/costs.h"
#include "lite/analysis/op_filter.h"
#include "oarlock/model_file.h"

namespace oarlock::analysis {

// The imported `graph` of `model` for Graphviz, with a box for each op of the file that depends on
// an input. With a filter it has the ops that match, and their neighbours.
std::string ToDot(const ModelFile& model, const ir::Graph& graph, const Costs& costs,
                  const OpFilter& filter);

}  // namespace oarlock::analysis
