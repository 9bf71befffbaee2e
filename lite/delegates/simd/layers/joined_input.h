#pragma once

#include <span>

#include "lite/delegates/simd/layers/image_layers.h"
#include "lite/ops/layers/resize.h"

namespace oarlock::simd {

// One of the images that a layer joins along the channels, in one run.
struct JoinedInput {
  bool is_resized() const { return nearest != nullptr || linear != nullptr; }
  int64_t channels() const { return stored[3]; }
  int64_t scratch() const { return linear != nullptr ? stored[2] * stored[3] : 0; }
  // The stored row that is copied to row `y`, unless the resize is linear.
  const float* PickedRow(int64_t image, int64_t y) const {
    const int64_t row = image * stored[1] + (nearest != nullptr ? nearest[width + y] : y);
    return data + row * stored[2] * channels();
  }
  // Writes a row as it is after the resize, with its pixels `stride` apart.
  void WriteRow(int64_t image, int64_t y, float* out, int64_t stride, float* scratch) const;

  const float* data;
  Shape stored;   // Channels last, before the resize.
  int64_t width;  // After it.
  // The sources of each column and then of each row. They are set only when computing.
  const int64_t* nearest = nullptr;
  const ops::LinearSource* linear = nullptr;
};

// Checks the images, and sets `joined` to the channels-first shape that they have together.
std::span<JoinedInput> ReadJoinedInputs(runtime::KernelContext& op,
                                        std::span<const ConcatInput> images, Shape& joined);

}  // namespace oarlock::simd
