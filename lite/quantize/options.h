#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "lite/analysis/array.h"

namespace oarlock::quantize {

// One set of inputs, in the model's order.
struct Sample {
  std::string name;  // For messages.
  std::vector<analysis::Array> inputs;
};

// How the largest magnitude that an activation may have is chosen.
enum class Ranges : uint8_t { kLeastError, kPercentile };

// Takes "least_error" or "percentile".
Ranges ParseRanges(std::string_view name);

// Is told that `done` of the `total` steps of a stage are done. It may throw, to stop the work.
using Progress = std::function<void(std::string_view stage, int64_t done, int64_t total)>;

struct Options {
  // The length of the difference from the float model's output, over the length of that output.
  // With infinity no layer is left in float for the sake of accuracy.
  double max_error = 0.05;
  Ranges ranges = Ranges::kLeastError;
  double percentile = 99.999;  // Of the values that kPercentile leaves unclipped.
  bool equalize = true;
  int num_threads = 0;  // 0 for all the cores that the process is allowed.
  Progress progress = [](std::string_view /*stage*/, int64_t /*done*/, int64_t /*total*/) {};
};

}  // namespace oarlock::quantize
