// Finding the units that must stay in float.
#pragma once

#include <optional>
#include <vector>

#include "lite/quantize/judge.h"
#include "lite/quantize/rewrite.h"

namespace oarlock::quantize {

struct Outcome {
  Choice choice;
  double error = 0;
  // For each unit, the error if it alone is quantised. Empty if no search was needed.
  std::vector<double> errors_alone;
};

// The outcome's error is within the budget, if need be with every unit in float.
Outcome Search(const ir::Graph& graph, const Survey& survey, const Judge& judge,
               const Options& options);

}  // namespace oarlock::quantize
