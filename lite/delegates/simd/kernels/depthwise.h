#pragma once

#include <cstdint>
#include <span>

#include "lite/delegates/simd/kernels/post_ops.h"

namespace oarlock::simd {

// Whether there is a loop that is unrolled for such a window, and loads each input once.
inline bool HasUnrolledLoop(int64_t kernel_width, int64_t stride, int64_t dilation) {
  const int64_t most_stride = kernel_width <= 5 ? 2 : 1;
  return kernel_width % 2 == 1 && kernel_width >= 3 && kernel_width <= 9 && stride <= most_stride &&
         dilation == 1;
}

// One output row of a depthwise convolution, channels last.
struct DepthwiseRow {
  // The input rows under the window that lie inside the image, and the window's row for the first.
  std::span<const float* const> rows;
  int64_t first_tap_row;
  int64_t in_width;
  int64_t first_column;  // Of those to compute. The sink is at column 0.
  int64_t end_column;
  int64_t channels;
  int64_t in_pixel_stride;
  int64_t out_pixel_stride;  // Of the residual too.

  // For each vector of channels: the bias, and then a vector for each tap.
  const float* weights;
  int64_t kernel_height;
  int64_t kernel_width;
  int64_t stride;  // This and the next two are horizontal.
  int64_t dilation;
  int64_t pad;

  Sink sink;
  // So many of the last rows are not in L2, and each block of pixels fetches those of the next.
  int64_t distant_rows;
};

void RunDepthwiseRow(const DepthwiseRow& row);

}  // namespace oarlock::simd
