// Runs two plans on the same inputs, and compares them tensor by tensor.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "lite/analysis/array.h"
#include "lite/analysis/matching.h"
#include "lite/runtime/executor.h"
#include "lite/runtime/plan.h"

namespace oarlock::analysis {

struct Errors {
  double largest = 0;  // Relative to the largest expected value.
  double mean = 0;     // Relative to the mean expected magnitude.
  double cosine = 1;
};

// The arrays have as many elements. With `rescaled`, `actual` is first scaled to fit best. NaN or
// Inf in only one of them makes the errors infinite.
Errors MeasureErrors(const Array& expected, const Array& actual, bool rescaled);

// A plan whose executor holds its inputs. The executor's owner starts the runs, so that it can keep
// their outputs and add what it knows to an Error.
struct Subject {
  const runtime::Plan& plan;
  const runtime::Executor& executor;
  std::function<void(runtime::Observer*)> run;
};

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
std::vector<ComparedTensor> CompareRuns(const Subject& first, const Subject& second,
                                        std::span<const ValuePair> pairs, bool step_by_step);

// Of two plans of one model, as their last runs left them.
std::vector<Errors> CompareOutputs(const Subject& first, const Subject& second);

}  // namespace oarlock::analysis
