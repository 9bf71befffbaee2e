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
  Ints offsets() const { return offsets_; }

 private:
  Ints offsets_;
};

}  // namespace oarlock::ops
