// The transforms of Winograd's F(m x m, 3 x 3), for m of 2 or 4. A tile of (m + 2)^2 inputs becomes
// as many points, each point is a matrix product over the channels, and the points become m^2
// outputs.
#pragma once

#include <cstdint>

#include "lite/delegates/simd/kernels/post_ops.h"

namespace oarlock::simd {

// Turns 9 taps into the points, for `count` floats of each, a whole number of vectors.
void WinogradFilter(int m, const float* taps, int64_t count, float* points, int64_t point_stride);

// A tile's place in a channels-last image. It may reach outside.
struct WinogradTile {
  int m;
  int64_t x;
  int64_t width;  // Of the image.
  int64_t pixel_stride;
  int64_t channels;
  int64_t height;  // The output rows that are wanted.
};

// `rows` are the tile's m + 2 image rows, null if outside, and `zeros` stands for a pixel outside.
// Each point gets the channels padded to whole vectors.
void WinogradInput(const WinogradTile& tile, const float* const* rows, const float* zeros,
                   float* points, int64_t point_stride);
// `points`, `bias` and `sink` are at the tile's first channel, and `sink` is in its first row.
void WinogradOutput(const WinogradTile& tile, const float* points, int64_t point_stride,
                    const float* bias, const Sink& sink);

}  // namespace oarlock::simd
