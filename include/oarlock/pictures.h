// From 8-bit pixels to a model's input in one step: colour conversion, resizing, cropping, padding
// and normalisation. The levels are those of OpenCV's cvtColor and then resize with INTER_LINEAR.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "oarlock/export.h"

namespace oarlock {

class Session;

enum class PixelFormat : int32_t {
  kRgb,
  kBgr,
  kRgba,
  kBgra,
  kGray,
  // A byte of luma for each pixel, and a pair of chroma bytes for each 2x2 pixels.
  kNv21,  // V and then U, as from Android's camera.
  kNv12,  // U and then V.
};

// A picture in someone else's memory. No byte outside `pixels` and `chroma` is read.
struct PictureView {
  // The picture is resized to this rectangle of the input. What lies outside the input is cut off.
  struct Place {
    int64_t left = 0;
    int64_t top = 0;
    int64_t width = 0;
    int64_t height = 0;
  };

  std::span<const uint8_t> pixels = {};
  PixelFormat format = PixelFormat::kRgb;
  int64_t width = 0;
  int64_t height = 0;
  // Bytes from a row to the next; 0 for no gaps. If negative, `pixels` starts with the bottom row.
  int64_t stride = 0;
  Place place = {};  // All zeros for the whole input.

  // These are for NV21 and NV12. Without `chroma`, its rows follow those of the luma in `pixels`.
  std::span<const uint8_t> chroma = {};
  int64_t chroma_stride = 0;  // 0 for that of the luma, or for no gaps if that is too short.
  bool full_range = false;    // Luma runs from 0 to 255 as in JPEG, and not from 16 to 235.

  // As in SessionOptions.
  int64_t reserved[8] = {};  // NOLINT(modernize-avoid-c-arrays)
};

// What a model expects of its pictures. The arrays have a value for each of `channels`, in order.
struct Preprocessing {
  // With 0, the size that the model declares, or else the least that holds every picture's place.
  // A picture without a place then counts with its own size.
  int64_t width = 0;
  int64_t height = 0;
  PixelFormat channels = PixelFormat::kRgb;  // Not NV21 or NV12.
  // A value is (level / 255 - mean) / std. Bytes take the levels, and then these must stay.
  std::array<double, 4> mean = {0, 0, 0, 0};
  std::array<double, 4> std = {1, 1, 1, 1};
  std::array<double, 4> fill = {0, 0, 0, 0};  // The value, not the level, around a picture's place.

  // As in SessionOptions.
  int64_t reserved[8] = {};  // NOLINT(modernize-avoid-c-arrays)
};

// As Session::SetInput(), with a batch that is made of `pictures` on the session's threads. The
// input must be float32 or uint8, and is NCHW unless the model declares it as NHWC.
OARLOCK_API void SetPictures(Session& session, std::string_view name,
                             std::span<const PictureView> pictures, const Preprocessing& how = {});
OARLOCK_API void SetPictures(Session& session, size_t index, std::span<const PictureView> pictures,
                             const Preprocessing& how = {});

enum class PictureLayout : int32_t { kNchw, kNhwc };

// The same batch in `out`, which must have exactly its size and share no memory with the pictures.
OARLOCK_API void Preprocess(std::span<const PictureView> pictures, const Preprocessing& how,
                            PictureLayout layout, std::span<float> out);
OARLOCK_API void Preprocess(std::span<const PictureView> pictures, const Preprocessing& how,
                            PictureLayout layout, std::span<uint8_t> out);

}  // namespace oarlock
