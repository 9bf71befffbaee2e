// Reading images between their pixels.
#pragma once

#include <array>
#include <cstdint>

namespace oarlock::simd {

// The pixels around a point, with their weights.
struct Corners {
  std::array<const float*, 4> pixels;
  std::array<float, 4> weights;
};
void BlendCorners(const Corners& corners, int64_t channels, float* out);

// A window of pixels, whose weights are the products of one for each row and one for each column.
struct WeightedWindow {
  const float* first;
  int64_t row_step;
  int64_t rows;
  int64_t columns;
  const float* row_weights;
  const float* column_weights;
};
void BlendWindow(const WeightedWindow& window, int64_t channels, float* out);

// An image whose channels are contiguous.
struct Pixels {
  const float* data;
  int64_t height;
  int64_t width;
  int64_t row_step;
  int64_t pixel_step;
  const float* zeros;  // As many as it has channels.
};

// Samples an image bilinearly. Its offsets are below 2^31 and its dimensions below 2^24. `grid`
// holds an x and a y for each of `count` points, in which the image spans -1 to 1. With `clamps`, a
// point outside reads the nearest edge, and not zeros.
void SampleGrid(const Pixels& image, int64_t channels, bool align_corners, bool clamps,
                const float* grid, int64_t count, float* out);

}  // namespace oarlock::simd
