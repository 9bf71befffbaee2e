// What model-inspect says of a model as a whole, and of its weights.
#pragma once

#include <span>
#include <string>

#include "oarlock/model.h"
#include "tools/cli/print/console.h"
#include "tools/cli/print/json.h"

namespace oarlock::cli {

void PrintSummary(const Model& model, const Console& console);
Json SummaryToJson(const Model& model);
Json PortsToJson(std::span<const Port> ports);

// Statistics of the weights whose names match, or of all if there is no pattern.
void PrintWeights(const Model& model, std::span<const std::string> names, const Console& console);
Json WeightsToJson(const Model& model, std::span<const std::string> names);

}  // namespace oarlock::cli
