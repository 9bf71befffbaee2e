// Moving and pooling the pixels of channels-last images.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "lite/ops/layers/resize.h"

namespace oarlock::simd {

// The rows of one image, or the latest of them: row y lies in slot (y - origin) % slots.
struct Image {
  float* Row(int64_t y) const {
    const int64_t slot = y - origin;
    return data + (slot < slots ? slot : slot % slots) * row_size;
  }

  float* data = nullptr;
  int64_t row_size = 0;
  int64_t slots = 1;
  int64_t origin = 0;
};

// out[column * out_stride + row] = in[row * in_stride + column]. It reads nothing past its input.
void Transpose(const float* in, int64_t in_stride, float* out, int64_t out_stride, int64_t rows,
               int64_t columns);

// Copies `count` runs of `length` floats. Run i is read at in + i * in_stride, or at
// in + sources[i] * in_stride if there are sources.
void CopyRuns(const float* in, const int64_t* sources, int64_t in_stride, float* out,
              int64_t out_stride, int64_t count, int64_t length);

// Pixel i is that at in + i * in_stride, plus pixel sources[i * source_stride] of `added`.
struct PickedSum {
  const float* in;
  int64_t in_stride;
  const float* added;
  const int64_t* sources;
  int64_t source_stride;
  int64_t channels;
};
void AddPicked(const PickedSum& sum, int64_t count, float* out);

// Some rows of an image whose pixels hold [3, 3, channels] products, each at the taps of one row.
struct TapProducts {
  std::array<const float*, 3> rows;
  int row_count;
  int64_t width;
  int64_t channels;
};
// To each pixel x of `in`, adds for each tap t across those at sources[x + t - 1], if there is such
// a source. `scratch` has 3 * width * channels floats, and `in` may be `out`.
void AddTapProducts(const TapProducts& products, std::span<const int64_t> sources, float* scratch,
                    const float* in, float* out);

// Writes each channel of `count` pixels `times` times in a row.
void RepeatChannels(const float* in, int64_t in_channels, int64_t times, float* out, int64_t count);

// Adds `count` pixels that lie `stride` apart to `sums`, which is padded to whole vectors.
void AddPixels(const float* pixels, int64_t count, int64_t stride, int64_t channels, float* sums);

// The input positions that one output position pools, along one axis.
struct Window {
  int64_t begin;
  int64_t end;
  float share;  // An average is the sum times the shares of both axes.
};

void PoolRow(bool is_max, const Image& image, int64_t channels, const Window& rows,
             std::span<const Window> columns, float* out);

// Interpolates linearly: between two rows of `length` floats, and between the pixels of one row.
void BlendRows(const float* first, const float* second, float weight, float* out, int64_t length);
void BlendPixels(const float* row, int64_t channels, std::span<const ops::LinearSource> columns,
                 float* out, int64_t out_stride);

}  // namespace oarlock::simd
