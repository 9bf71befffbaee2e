// Reading a tensor's rows as sequences.
#pragma once

#include <algorithm>
#include <string_view>

#include "lite/ops/op_context.h"

namespace oarlock::ops {

// Checked offsets of consecutive runs of rows. It borrows them.
class Sequences {
 public:
  Sequences(Ints offsets, int64_t rows, std::string_view what) : offsets_(offsets) {
    Require(!offsets.empty(), "{} is a batch of sequences, but it has no LoD", what);
    Require(offsets.front() == 0 && offsets.back() == rows &&
                std::is_sorted(offsets.begin(), offsets.end()),
            "the LoD of {} must rise from 0 to its {} rows", what, rows);
  }
  Sequences(const Tensor& tensor, std::string_view what)
      : Sequences(tensor.lod, tensor.rank() > 0 ? tensor.shape[0] : -1, what) {}

  int64_t count() const { return std::ssize(offsets_) - 1; }
  int64_t start(int64_t index) const { return offsets_[index]; }
  int64_t end(int64_t index) const { return offsets_[index + 1]; }
  int64_t length(int64_t index) const { return end(index) - start(index); }
  int64_t longest() const {
    int64_t most = 0;
    for (int64_t i = 0; i < count(); ++i) most = std::max(most, length(i));
    return most;
  }
  void CopyTo(Tensor& tensor) const { tensor.lod.assign(offsets_.begin(), offsets_.end()); }

 private:
  Ints offsets_;
};

// The offsets of runs with the lengths in `counts`, in scratch memory.
inline Ints OffsetsFromCounts(OpContext& op, const Tensor& counts) {
  const Ints lengths = op.IntValues(counts);
  const std::span<int64_t> offsets = op.Scratch<int64_t>(std::ssize(lengths) + 1);
  offsets[0] = 0;
  for (size_t i = 0; i < lengths.size(); ++i) {
    Require(lengths[i] >= 0, "the length {} is negative", lengths[i]);
    offsets[i + 1] = CheckedAdd(offsets[i], lengths[i]);
  }
  return offsets;
}

// The values of `tensor`, each of which must be a number of steps from 0 to `steps`.
inline Ints StepCounts(OpContext& op, const Tensor& tensor, int64_t steps) {
  const Ints lengths = op.IntValues(tensor);
  for (const int64_t length : lengths) {
    Require(length >= 0 && length <= steps, "the length {} does not fit {} steps", length, steps);
  }
  return lengths;
}

}  // namespace oarlock::ops
