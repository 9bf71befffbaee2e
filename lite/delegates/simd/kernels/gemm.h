// The matrix product behind dense convolutions, Winograd's algorithm and matmul.
#pragma once

#include <cstdint>
#include <span>

#include "lite/delegates/simd/kernels/post_ops.h"

namespace oarlock::simd {

// The right-hand matrix is packed as panels of up to three vectors' width, each stored row by row
// and padded with zeros to whole vectors. The panel at `column` starts at element column * depth.
// Returns the padded width of that panel, for a product that covers `remaining` more columns.
inline int64_t PanelWidth(int64_t remaining, int64_t lanes) {
  const int64_t vectors = (remaining + lanes - 1) / lanes;
  // A lone vector makes a slow tile, so four are split evenly.
  return lanes * (vectors == 4 ? 2 : vectors < 3 ? vectors : 3);
}

// A last panel that ends in half a vector of 16 may be *paired*: each of its rows then holds two of
// the matrix's, interleaved, and fills all its vectors. Adding up neighbouring lanes afterwards
// pays only for enough terms.
inline bool PaysToPair(int64_t columns, int64_t run_length, int64_t lanes) {
  const int64_t rest = columns % lanes;
  return lanes == 16 && rest > 0 && rest <= lanes / 2 && run_length % 2 == 0 &&
         run_length >= (columns < lanes ? 8 : 16);
}

// A multiple of every tile's height.
inline constexpr int64_t kGemmRowStep = 24;

// Memory that will be needed soon. A product has time to prefetch it while it multiplies.
struct PrefetchRange {
  uintptr_t next = 0;
  uintptr_t end = 0;
};

inline PrefetchRange RangeOf(const float* first, int64_t count) {
  return {reinterpret_cast<uintptr_t>(first), reinterpret_cast<uintptr_t>(first + count)};
}

struct Gemm {
  // A row of the left-hand matrix is made of runs of `run_length` floats, which start at the
  // offsets `runs` from its pointer. That lets a convolution read its windows where they lie.
  std::span<const float* const> rows;
  std::span<const int64_t> runs;
  int64_t run_length;

  const float* packed;
  const float* bias;  // Padded like the panels, or null.
  int64_t columns;
  // The columns to compute. Both ends lie between panels, or at `columns`.
  int64_t first_column;
  int64_t last_column;

  Sink sink;  // At the first row and column 0.
  int64_t out_stride;

  std::span<PrefetchRange> prefetch;
  // The least bytes to prefetch for each step of a tile's depth. This is about as fast as memory
  // gives them.
  uintptr_t prefetch_step = 16;

  // A product may be cut along its depth. This part then uses the panels' rows from `first_depth`
  // on, of their `packed_depth`. Each part but the first adds to the output.
  int64_t packed_depth = 0;  // 0 if it is not cut.
  int64_t first_depth = 0;
  bool accumulates = false;

  bool is_paired = false;  // The last panel is.
};

void RunGemm(const Gemm& gemm);

// Copies a panel of that padded `width`, with each row of the matrix times its factor.
void ScalePanel(const float* panel, int64_t depth, int64_t width, bool is_paired,
                const float* factors, float* out);

}  // namespace oarlock::simd
