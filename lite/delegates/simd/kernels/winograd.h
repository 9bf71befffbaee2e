// The transforms of Winograd's algorithm. Along each axis, a tile of inputs becomes as many points.
// Each point is a matrix product over the channels, and the points become a smaller tile of
// outputs.
#pragma once

#include <cstdint>

#include "lite/delegates/simd/kernels/post_ops.h"

namespace oarlock::simd {

// The points along each axis. The two are equal, or one of them is 1 and the other above 4.
//
//   points  taps  outputs
//        1     1        1
//        4     3        2
//        6     3        4
//        8     5        4
//        9     3        4, with a stride of 2
struct WinogradForm {
  int down;
  int across;
};
inline constexpr int kMostWinogradPoints = 9;
constexpr int WinogradTaps(int points) { return points == 1 ? 1 : points == 8 ? 5 : 3; }
constexpr int WinogradOutputs(int points) {
  return points == 9 ? 4 : points - WinogradTaps(points) + 1;
}
// So many points have weights of their own. Any further ones share those of the last.
constexpr int WinogradWeights(int points) { return points == 9 ? 6 : points; }

// Turns the taps, row by row, into the points that have weights, for `count` floats of each, a
// whole number of vectors.
void WinogradFilter(WinogradForm form, const float* const* taps, int64_t count, float* points,
                    int64_t point_stride);

// A tile's place in a channels-last image. It may reach outside.
struct WinogradTile {
  WinogradForm form;
  int64_t x;
  int64_t dilation;  // From one of its columns to the next.
  int64_t width;     // Of the image.
  int64_t pixel_stride;
  int64_t channels;
  // For the output: how many rows are wanted, and the floats from one to the next.
  int64_t height;
  int64_t row_stride;
};

// `rows` are the tile's image rows, null if outside, and `zeros` stands for a pixel outside. Each
// point gets the channels padded to whole vectors.
void WinogradInput(const WinogradTile& tile, const float* const* rows, const float* zeros,
                   float* points, int64_t point_stride);
// `points`, `bias` and `sink` are at the tile's first channel, and `sink` is in its first row.
void WinogradOutput(const WinogradTile& tile, const float* points, int64_t point_stride,
                    const float* bias, const Sink& sink);

}  // namespace oarlock::simd
