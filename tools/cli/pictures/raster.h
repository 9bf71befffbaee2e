#pragma once

#include <cstdint>
#include <new>
#include <utility>
#include <vector>

#include "model_parser/base/fail.h"
#include "oarlock/limits.h"

namespace oarlock::cli {

struct Size {
  int64_t width = 0;
  int64_t height = 0;
  bool operator==(const Size&) const = default;
};

// Rows of pixels, each with its channels side by side.
template <typename T>
struct Raster {
  Raster() = default;
  // Of zeros.
  Raster(Size dims, int64_t channel_count, const Limits& limits)
      : size(dims), channels(channel_count) {
    const int64_t count = CheckedMul(CheckedMul(size.width, size.height), channels);
    if (CheckedMul(count, sizeof(T)) > limits.max_tensor_bytes) {
      Fail(ErrorCode::kLimit, "a picture of {}x{} exceeds max_tensor_bytes ({})", size.width,
           size.height, limits.max_tensor_bytes);
    }
    if (!std::in_range<size_t>(count)) throw std::bad_alloc();
    values.resize(static_cast<size_t>(count));
  }

  bool Holds(int64_t x, int64_t y) const {
    return x >= 0 && y >= 0 && x < size.width && y < size.height;
  }
  T* At(int64_t x, int64_t y) { return values.data() + (y * size.width + x) * channels; }
  const T* At(int64_t x, int64_t y) const {
    return values.data() + (y * size.width + x) * channels;
  }

  Size size;
  int64_t channels = 0;
  std::vector<T> values;
};

// Grey, RGB or RGBA.
using Picture = Raster<uint8_t>;

}  // namespace oarlock::cli

template <>
struct fmt::formatter<oarlock::cli::Size> : oarlock::PlainFormatter {
  auto format(oarlock::cli::Size size, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}x{}", size.width, size.height);
  }
};
