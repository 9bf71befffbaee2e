#pragma once

#include <span>

#include "lite/quantize/runs.h"
#include "lite/quantize/units.h"

namespace oarlock::quantize {

// Gives each unit its roundings, from the samples that are not held out, or a reason to stay float.
void Calibrate(const ir::Graph& graph, std::span<Unit> units, std::span<const Sample> samples,
               const Options& options, Machine& machine);

}  // namespace oarlock::quantize
