// Runs of one model on seeded inputs, and runs in which rounding errors are exaggerated.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "lite/analysis/array.h"
#include "oarlock/error.h"
#include "oarlock/session.h"

namespace oarlock::fuzz {

// The noise in a disturbed trial, as a share of each value and also absolutely. It is 256 times
// float32's rounding error, and some 75 times the error of the tuned exp, tanh and erf.
inline constexpr double kNoise = 1.0 / (1 << 16);

struct Run {
  std::optional<Error> error;
  bool failed_on_values = false;  // The error came from computing, not from planning or shapes.
  // Another order of arithmetic may give any result: the run met a random op, NaN, an infinity, or
  // a number so large that a product could overflow.
  bool unspecified = false;
  std::vector<analysis::Array> outputs;
};

// Two runs of one session at different shapes. The second has some extreme inputs, and may follow a
// failed run.
using Trial = std::vector<Run>;

Trial RunTrial(const Model& model, const SessionOptions& options, size_t seed);
// With the reference kernels, and the only trial that tells whether a run is unspecified.
Trial RunReferenceTrial(const Model& model, size_t seed);
// With the reference kernels, and noise added to every float32 input and result. Rounds 0 and 1
// move all values up and down, and later rounds move each at random. A `strength` of 1 is kNoise.
Trial RunDisturbedTrial(const Model& model, size_t seed, unsigned round, double strength);

}  // namespace oarlock::fuzz
