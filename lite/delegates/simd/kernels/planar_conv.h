#pragma once

#include <cstdint>
#include <span>

#include "lite/delegates/simd/kernels/post_ops.h"

namespace oarlock::simd {

inline constexpr int64_t kPlanarWindowWidth = 3;
inline constexpr int64_t kMostPlanarRows = 12;

// Whether each channel has a pair of lanes, so that a vector of results holds two pixels.
inline bool PlanarHasPairs(int64_t channels, int64_t lanes) {
  return lanes == 16 && channels == lanes / 2;
}

// One channels-last output row of a convolution whose input is channels first.
struct PlanarRow {
  // The input row under each row of the window, for one channel after another. It is null if it
  // lies outside the image.
  std::span<const float* const> rows;
  int64_t in_width;
  int64_t first_column;  // Of those to compute. The sink is at column 0.
  int64_t end_column;
  int64_t channels;  // Of the output.
  int64_t out_pixel_stride;

  // For each vector of channels: the bias, and then a vector for each tap. With pairs, the bias
  // fills both halves, a row's first vector has two taps, its second has the third in the even
  // lanes, and its last is unused.
  const float* weights;
  int64_t stride;  // 1 or 2. This and the next are horizontal.
  int64_t pad;

  Sink sink;
};

void RunPlanarRow(const PlanarRow& row);

}  // namespace oarlock::simd
