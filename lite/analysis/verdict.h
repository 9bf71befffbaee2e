// Whether two runs differ, and which op is at fault.
#pragma once

#include <optional>
#include <vector>

#include "lite/analysis/comparison.h"

namespace oarlock::analysis {

struct Tolerance {
  double bound;
  // Rounding to int8 can fall either way, so there the mean error counts and not the largest.
  bool on_mean;
};

// The plans must outlive it.
struct Verdict {
  // The op at fault in each plan; null for an output that no op computes.
  struct Culprit {
    const ir::Node* first = nullptr;
    const ir::Node* second = nullptr;
    double weight_difference = 0;
    const LayerPair* merged = nullptr;
  };

  double ErrorOf(const ComparedTensor& tensor) const;
  bool Exceeds(const ComparedTensor& tensor) const;
  // Null if all the tensors agree.
  const ComparedTensor* FirstDifference() const;
  // There must be a difference.
  Culprit Blame() const;

  const runtime::Plan& first;
  const runtime::Plan& second;
  std::optional<Matching> matching;  // Absent if the plans are of one model.
  std::vector<ComparedTensor> tensors;
  Tolerance tolerance;
  // The errors of the outputs in an ordinary run, if the tensors were compared step by step.
  std::vector<Errors> end_to_end;
};

// LeadNode() of a step that may be null.
const ir::Node* LeadOf(const runtime::Plan& plan, const runtime::Step* step);

}  // namespace oarlock::analysis
