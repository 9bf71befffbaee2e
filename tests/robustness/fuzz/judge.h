// Decides whether a tuned path departs from the reference kernels by more than rounding explains.
//
// No fixed tolerance can: a sum may cancel, and floor, argmax or NMS turn the last bit into a
// wholly different result. So where the two differ, the reference runs again several times with
// noise in every value. What that noise moves, rounding may move too. docs/internals/fuzzing.md has
// examples.
#pragma once

#include <string>
#include <vector>

#include "tests/robustness/fuzz/trial.h"

namespace oarlock::fuzz {

class Judge {
 public:
  // Runs the reference kernels.
  Judge(Model model, size_t seed);

  const Trial& reference() const { return reference_; }
  // Runs the model with `options`, and says how that departs from the reference; empty if it
  // agrees.
  std::string Examine(const SessionOptions& options);

 private:
  std::string CompareErrors(size_t run, const Run& tuned);
  std::string CompareOutput(size_t run, size_t index, const analysis::Array& actual);
  // The trials are made when they are first needed, which is seldom.
  const std::vector<Trial>& Disturbed(unsigned rounds);

  Model model_;
  size_t seed_;
  Trial reference_;
  std::vector<Trial> disturbed_;
};

}  // namespace oarlock::fuzz
