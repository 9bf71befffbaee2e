// Runs two sessions on the same inputs, and compares them tensor by tensor.
#pragma once

#include <span>
#include <vector>

#include "lite/runtime/plan.h"
#include "oarlock/session.h"
#include "tools/cli/array.h"
#include "tools/cli/matching.h"

namespace oarlock::cli {

struct Errors {
  double largest = 0;  // Relative to the largest expected value.
  double mean = 0;     // Relative to the mean expected magnitude.
  double cosine = 1;
};

// The arrays have as many elements. With `rescaled`, `actual` is first scaled to fit best. NaN or
// Inf in only one of them makes the errors infinite.
Errors MeasureErrors(const Array& expected, const Array& actual, bool rescaled);

struct ComparedTensor {
  ValuePair values;
  // The steps that gave it. They are null for an output that is an input or a constant.
  const runtime::Step* first_step;
  const runtime::Step* second_step;
  Shape first_shape;
  Shape second_shape;
  int output = -1;  // Its index among the outputs, if it is one.
  Errors errors;    // Infinite if the shapes do not agree.
};

// Compares the outputs, and those of `pairs` that both plans keep outside their fused steps and
// regions. The result is in the order of the first graph's nodes.
//
// With `step_by_step`, for plans of one graph, each step of `second` reads the values of `first`.
// Its error is then its own, and not last-bit noise that a rounding or a sort has magnified.
std::vector<ComparedTensor> CompareRuns(Session& first, Session& second,
                                        std::span<const ValuePair> pairs, bool step_by_step);

// Of two sessions of one model that have run.
std::vector<Errors> CompareOutputs(const Session& first, const Session& second);

}  // namespace oarlock::cli
