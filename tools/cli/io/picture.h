// PNG and JPEG files as inputs.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "lite/analysis/array.h"
#include "oarlock/limits.h"

namespace oarlock::cli {

struct PictureOptions {
  int64_t width = 0;  // 0 for the model's, or else the picture's own.
  int64_t height = 0;
  // For values from 0 to 1. One for all channels, or one for each in the model's order.
  std::vector<double> mean = {0};
  std::vector<double> deviation = {1};
  bool bgr = false;

  bool operator==(const PictureOptions&) const = default;
};

bool IsPicture(std::string_view file);

// Turns the picture upright, resizes it as OpenCV's INTER_LINEAR does, and normalises it. `wanted`
// is NCHW or NHWC, with negative dimensions where they are open. A uint8 result is not normalised.
analysis::Array PictureToArray(std::string_view file, const PictureOptions& options,
                               const Shape& wanted, DataType dtype, const Limits& limits);

}  // namespace oarlock::cli
