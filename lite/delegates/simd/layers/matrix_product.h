#pragma once

#include "lite/delegates/simd/layers/packing.h"
#include "lite/runtime/kernel.h"

namespace oarlock::simd {

// A dense matrix of `rows` by `depth` times a packed one. The depth is at least 1.
struct MatrixProduct {
  // Computes some rows, and a share of the columns, on the calling thread.
  void Run(int64_t first_row, int64_t row_count, Columns share) const;
  void Run() const { Run(0, rows, {0, columns}); }
  void RunOnPool(runtime::KernelContext& op) const;

  const float* left;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  const float* packed;
  const float* bias;  // Padded to whole vectors, or null.
  Sink sink;
};

}  // namespace oarlock::simd
