#include "lite/pictures/source.h"

#include <algorithm>

#include "model_parser/base/fail.h"
#include "model_parser/base/reserved.h"

namespace oarlock::pictures {
namespace {

// The rows start at `offset` in `memory`. The last one needs no gap after it.
Plane PlaneIn(std::span<const uint8_t> memory, int64_t offset, int64_t rows, int64_t row_size,
              int64_t stride, std::string_view name) {
  const int64_t distance = stride < 0 ? CheckedMul(stride, -1) : stride;
  if (distance < row_size) {
    Fail(ErrorCode::kInvalidInput, "a row of its {} takes {} bytes, but the stride is {}", name,
         row_size, stride);
  }
  const int64_t last_row = CheckedAdd(offset, CheckedMul(rows - 1, distance));
  const int64_t needed = CheckedAdd(last_row, row_size);
  const size_t given = memory.data() == nullptr ? 0 : memory.size();
  if (static_cast<uint64_t>(needed) > given) {
    Fail(ErrorCode::kInvalidInput, "its {} would end at byte {}, but there are {}", name, needed,
         given);
  }
  return {memory.data() + (stride < 0 ? last_row : offset), stride};
}

}  // namespace

int BytesInPixel(PixelFormat format) {
  switch (format) {
    case PixelFormat::kRgb:
    case PixelFormat::kBgr:
      return 3;
    case PixelFormat::kRgba:
    case PixelFormat::kBgra:
      return 4;
    case PixelFormat::kGray:
    case PixelFormat::kNv21:
    case PixelFormat::kNv12:
      return 1;
  }
  Fail(ErrorCode::kInvalidInput, "{} is not a pixel format", static_cast<int>(format));
}

Source::Source(const PictureView& view)
    : format(view.format),
      pixel_size(BytesInPixel(format)),
      width(view.width),
      height(view.height),
      full_range(view.full_range) {
  RequireNothingReserved(view.reserved, "it");
  if (std::min(width, height) < 1 || std::max(width, height) > kLongestSide) {
    Fail(ErrorCode::kInvalidInput, "its sides must be from 1 to {}, not {}x{}", kLongestSide, width,
         height);
  }
  const int64_t row_size = width * pixel_size;
  const int64_t stride = view.stride != 0 ? view.stride : row_size;
  pixels = PlaneIn(view.pixels, 0, height, row_size, stride, "pixels");
  if (!IsYuv(format)) {
    if (view.chroma.data() == nullptr && view.chroma_stride == 0 && !full_range) return;
    Fail(ErrorCode::kInvalidInput, "only NV21 and NV12 take chroma, its stride or full_range");
  }
  const int64_t pairs_size = (width + 1) / 2 * 2;
  const int64_t distance = std::abs(stride);
  const int64_t like_luma = std::max(distance, pairs_size) * (stride < 0 ? -1 : 1);
  const bool follows = view.chroma.data() == nullptr;
  chroma = PlaneIn(follows ? view.pixels : view.chroma, follows ? CheckedMul(height, distance) : 0,
                   (height + 1) / 2, pairs_size,
                   view.chroma_stride != 0 ? view.chroma_stride : like_luma, "chroma");
}

}  // namespace oarlock::pictures
