#pragma once

#include <string>

#include "tools/cli/print/op_listing.h"

namespace oarlock::cli {

// The imported `graph` of `model` for Graphviz, with a box for each op of the file that depends on
// an input. With a filter it has the ops that match, and their neighbours.
std::string ToDot(const ModelFile& model, const ir::Graph& graph, const Costs& costs,
                  const OpFilter& filter);

}  // namespace oarlock::cli
