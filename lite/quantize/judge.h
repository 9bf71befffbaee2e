// How far a changed graph's results lie from those of the float graph.
#pragma once

#include <span>
#include <vector>

#include "lite/quantize/runs.h"

namespace oarlock::quantize {

// An op such as NMS or top-k *decides*: the least change in its input can reorder or resize its
// result, which then cannot be compared number by number. What flows into such an op is compared in
// the place of all that comes after it.
struct Comparable {
  // `sources` are the values that quantisation may change first.
  Comparable(const ir::Graph& graph, std::span<const ir::ValueId> sources);

  std::vector<ir::ValueId> values;
  std::vector<bool> follows_decision;  // By ValueId.
};

// Every fourth sample has no part in choosing grids and rounding weights, so that the error on
// those is what new inputs would meet.
inline bool IsHeldOut(size_t sample) { return sample % 4 == 3; }

class Judge {
 public:
  // The samples and the machine must outlive it.
  Judge(const ir::Graph& graph, std::vector<ir::ValueId> values, std::span<const Sample> samples,
        Machine& machine, const Progress& progress);

  const std::vector<ir::ValueId>& values() const { return values_; }

  // The error of the worst value, on all the samples or on the held-out ones, whichever is larger.
  // `graph` has the first one's ValueIds. If the held-out ones pass `bound`, the rest are not run.
  double ErrorOf(const ir::Graph& graph, double bound) const;
  // The same on only `count` samples, the held-out ones first.
  double RoughErrorOf(const ir::Graph& graph, size_t count) const;

 private:
  struct Squares {
    double difference = 0;
    double expected = 0;
  };

  // Adds to each value's sums, and returns the worst value's error so far.
  double Compare(Runner& runner, std::span<const size_t> samples, std::vector<Squares>& sums) const;

  std::vector<ir::ValueId> values_;
  std::span<const Sample> samples_;
  Machine& machine_;
  std::vector<size_t> order_;                           // Of the samples: the held-out ones first.
  std::vector<std::vector<analysis::Array>> expected_;  // By sample, and then by value.
};

}  // namespace oarlock::quantize
