#pragma once

#include "lite/delegates/simd/layers/narrow_matrix.h"
#include "lite/delegates/simd/layers/packing.h"
#include "lite/delegates/simd/layers/view.h"
#include "lite/runtime/kernel.h"

namespace oarlock::simd {

// Enough rows to hide the fetch of each panel, and few enough for an array on the stack.
inline constexpr int64_t kMostProductRows = 10 * kGemmRowStep;

// How the left-hand matrix of an integer product becomes levels, and what one of those stands for.
struct LeftLevels {
  LevelStore store;
  float step;
};

// A matrix of `rows` by `depth` times a packed one. The depth is at least 1.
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

  const Loops* row_offsets = nullptr;  // In `left`. Null if it is dense.
  int64_t out_gap = 0;                 // Unused floats after each row of the result.
  // These are as in Gemm.
  int64_t packed_depth = 0;
  int64_t first_depth = 0;
  bool accumulates = false;
  // The depth is cut so that the rows under way hold no more floats than this.
  int64_t most_left = INT64_MAX;
  // If set, the depth is cut as for so many rows, so that a row's sums do not depend on the others.
  int64_t usual_rows = 0;
  PrefetchRange next_left;  // Of the product after this one.

  // If set, these take the place of `packed`, and the product is not cut along its depth. Unless
  // they multiply floats as they are, only RunOnPool() has the memory to convert those.
  const NarrowPanels* narrow = nullptr;
  const LeftLevels* levels = nullptr;  // For integers.
};

}  // namespace oarlock::simd
