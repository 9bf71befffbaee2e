#pragma once

#include <span>
#include <vector>

#include "lite/quantize/units.h"

namespace oarlock::quantize {

// For each unit, one of its own roundings, or null for float.
using Choice = std::vector<const Rounding*>;

// The graph with those roundings. Its outputs and the values `kept` keep their ids and meanings.
ir::Graph Rewrite(const ir::Graph& graph, std::span<const Unit> units, const Choice& choice,
                  std::span<const ir::ValueId> kept);

}  // namespace oarlock::quantize
