// Where a caller's picture lies in memory.
#pragma once

#include <cstdint>

#include "oarlock/pictures.h"

namespace oarlock::pictures {

// Sides and places stay below this, so that a float holds each coordinate and an int32 each offset
// in a row.
inline constexpr int64_t kLongestSide = int64_t{1} << 24;

inline bool IsYuv(PixelFormat format) {
  return format == PixelFormat::kNv21 || format == PixelFormat::kNv12;
}
inline bool IsBlueFirst(PixelFormat format) {
  return format == PixelFormat::kBgr || format == PixelFormat::kBgra;
}
// Of the luma, for NV21 and NV12. A number that names no format is an Error.
int BytesInPixel(PixelFormat format);

struct Plane {
  const uint8_t* Row(int64_t y) const { return top + y * stride; }

  const uint8_t* top = nullptr;
  int64_t stride = 0;
};

struct Source {
  // It is an Error unless every row lies within the view's memory.
  explicit Source(const PictureView& view);

  PixelFormat format;
  int pixel_size;
  int64_t width;
  int64_t height;
  bool full_range;
  Plane pixels;
  Plane chroma;
};

}  // namespace oarlock::pictures
