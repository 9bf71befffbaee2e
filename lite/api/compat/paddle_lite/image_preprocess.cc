#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <string>

#include "oarlock/paddle_lite/paddle_image_preprocess.h"
#include "oarlock/pictures.h"

namespace paddle::lite::utils::cv {
namespace {

using oarlock::PictureLayout;
using oarlock::PictureView;
using oarlock::PixelFormat;

void Require(bool holds, const char* problem) {
  if (!holds) throw oarlock::Error(oarlock::ErrorCode::kInvalidInput, problem);
}

bool IsYuv(ImageFormat format) { return format == NV21 || format == NV12; }

PixelFormat ToOarlock(ImageFormat format) {
  switch (format) {
    case RGBA:
      return PixelFormat::kRgba;
    case BGRA:
      return PixelFormat::kBgra;
    case RGB:
      return PixelFormat::kRgb;
    case BGR:
      return PixelFormat::kBgr;
    case GRAY:
      return PixelFormat::kGray;
    case NV21:
      return PixelFormat::kNv21;
    case NV12:
      return PixelFormat::kNv12;
    default:
      throw oarlock::Error(oarlock::ErrorCode::kUnsupported,
                           "the image format " + std::to_string(format) + " is not supported");
  }
}

// An app's picture, whose memory has the size that the rest implies.
template <typename Byte>
struct Image {
  Image(Byte* first, ImageFormat kind, int columns, int rows)
      : format(ToOarlock(kind)),
        is_yuv(IsYuv(kind)),
        pixel_size(kind == RGBA || kind == BGRA ? 4
                   : kind == RGB || kind == BGR ? 3
                                                : 1),
        width(columns),
        height(rows) {
    Require(first != nullptr, "an image is null");
    Require(width > 0 && height > 0, "an image's width and height must be above 0");
    Require(!is_yuv || width % 2 == 0, "an image in NV21 or NV12 must have an even width");
    const int64_t chroma_rows = is_yuv ? (height + 1) / 2 : 0;
    bytes = {first, static_cast<size_t>(width * (height + chroma_rows)) * pixel_size};
  }

  PictureView View() const {
    return {
        .pixels = bytes, .format = format, .width = width, .height = height, .full_range = is_yuv};
  }
  void RequireWholePixels() const {
    Require(!is_yuv, "an image in NV21 or NV12 must be converted first");
  }

  PixelFormat format;
  bool is_yuv;
  int pixel_size;
  int64_t width;
  int64_t height;
  std::span<Byte> bytes;
};
using Source = Image<const uint8_t>;
using Target = Image<uint8_t>;

void Draw(const PictureView& picture, const Target& target) {
  oarlock::Preprocess({&picture, 1},
                      {.width = target.width, .height = target.height, .channels = target.format},
                      PictureLayout::kNhwc, target.bytes);
}

// Each of the two bytes of the pairs is resized as a grey picture.
void ResizeChroma(const uint8_t* source, uint8_t* target, int width, int height, int new_width,
                  int new_height) {
  std::vector<uint8_t> plane(static_cast<size_t>(width) * height);
  std::vector<uint8_t> resized(static_cast<size_t>(new_width) * new_height);
  for (const size_t byte : {0, 1}) {
    for (size_t i = 0; i < plane.size(); ++i) plane[i] = source[2 * i + byte];
    Draw(Source(plane.data(), GRAY, width, height).View(),
         {resized.data(), GRAY, new_width, new_height});
    for (size_t i = 0; i < resized.size(); ++i) target[2 * i + byte] = resized[i];
  }
}

// The target's pixel (x, y) is the source's pixel number first + x * across + y * down.
struct Walk {
  int64_t first;
  int64_t across;
  int64_t down;
};

template <int kSize>
void MovePixels(const uint8_t* source, const Target& target, Walk walk) {
  // A walk down the source's columns takes so few at once that their cache lines stay.
  const int64_t strip = std::abs(walk.across) == 1 ? target.width : 32;
  for (int64_t left = 0; left < target.width; left += strip) {
    const int64_t count = std::min(strip, target.width - left);
    for (int64_t y = 0; y < target.height; ++y) {
      const uint8_t* from = source + (walk.first + left * walk.across + y * walk.down) * kSize;
      uint8_t* to = &target.bytes[(y * target.width + left) * kSize];
      if (walk.across == 1) {
        std::memcpy(to, from, count * kSize);
        continue;
      }
      for (int64_t x = 0; x < count; ++x) {
        std::memcpy(to + x * kSize, from + x * walk.across * kSize, kSize);
      }
    }
  }
}

void Move(const Source& source, const Target& target, Walk walk) {
  source.RequireWholePixels();
  const auto move = source.pixel_size == 1   ? MovePixels<1>
                    : source.pixel_size == 3 ? MovePixels<3>
                                             : MovePixels<4>;
  move(source.bytes.data(), target, walk);
}

}  // namespace

void ImagePreprocess::image_convert(const uint8_t* source, uint8_t* target, ImageFormat from,
                                    ImageFormat to, int width, int height) {
  const Source in(source, from, width, height);
  const Target out(target, to, width, height);
  if (from == to) {
    std::memmove(target, source, in.bytes.size());
  } else {
    Require(!out.is_yuv, "an image cannot be converted to NV21 or NV12");
    Draw(in.View(), out);
  }
}

void ImagePreprocess::image_resize(const uint8_t* source, uint8_t* target, ImageFormat format,
                                   int width, int height, int new_width, int new_height) {
  const Source in(source, format, width, height);
  const Target out(target, format, new_width, new_height);
  if (!in.is_yuv) return Draw(in.View(), out);
  Require(height > 1 && new_height > 1, "an image in NV21 or NV12 must have at least two rows");
  Draw(Source(source, GRAY, width, height).View(), {target, GRAY, new_width, new_height});
  // Apps leave no room for the chroma of an odd last row here.
  ResizeChroma(source + in.width * in.height, target + out.width * out.height, width / 2,
               height / 2, new_width / 2, new_height / 2);
}

void ImagePreprocess::image_rotate(const uint8_t* source, uint8_t* target, ImageFormat format,
                                   int width, int height, float degrees) {
  if (degrees == 180) return image_flip(source, target, format, width, height, XY);
  Require(degrees == 90 || degrees == 270, "an image turns only by 90, 180 or 270 degrees");
  const Source in(source, format, width, height);
  in.RequireWholePixels();
  Move(in, {target, format, height, width},
       degrees == 90 ? Walk{(in.height - 1) * in.width, -in.width, 1}
                     : Walk{in.width - 1, in.width, -1});
}

void ImagePreprocess::image_flip(const uint8_t* source, uint8_t* target, ImageFormat format,
                                 int width, int height, FlipParam flip) {
  Require(flip == X || flip == Y || flip == XY, "a flip must be X, Y or XY");
  const Source in(source, format, width, height);
  Walk walk = {0, 1, in.width};
  if (flip != Y) walk = {(in.height - 1) * in.width, 1, -in.width};
  if (flip != X) walk = {walk.first + in.width - 1, -1, walk.down};
  Move(in, {target, format, width, height}, walk);
}

void ImagePreprocess::image_crop(const uint8_t* source, uint8_t* target, ImageFormat format,
                                 int width, int height, int left, int top, int new_width,
                                 int new_height) {
  const Source in(source, format, width, height);
  const Target out(target, format, new_width, new_height);
  Require(left >= 0 && top >= 0 && left + out.width <= width && top + out.height <= height,
          "a crop must lie within its image");
  Move(in, out, {top * in.width + left, 1, in.width});
}

void ImagePreprocess::image_to_tensor(const uint8_t* source, Tensor* tensor, ImageFormat format,
                                      int width, int height, LayoutType layout, const float* means,
                                      const float* scales) {
  const Source in(source, format, width, height);
  in.RequireWholePixels();
  Require(tensor != nullptr && means != nullptr && scales != nullptr,
          "the tensor, the means or the scales are null");
  Require(layout == LayoutType::kNCHW || layout == LayoutType::kNHWC,
          "the layout must be kNCHW or kNHWC");
  oarlock::Preprocessing how = {
      .channels = ToOarlock(format == RGBA ? RGB : (format == BGRA ? BGR : format))};
  const int channels = std::min(in.pixel_size, 3);
  for (int c = 0; c < channels; ++c) {
    how.mean[c] = means[c] / 255.0;
    how.std[c] = 1 / (255.0 * scales[c]);
  }
  auto* values = tensor->mutable_data<float>();
  const lite_api::shape_t shape = tensor->shape();
  const size_t count = static_cast<size_t>(in.width * in.height) * channels;
  Require(count <= std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies()),
          "the tensor is too small for the image; call Resize first");
  const PictureView picture = in.View();
  oarlock::Preprocess({&picture, 1}, how,
                      layout == LayoutType::kNHWC ? PictureLayout::kNhwc : PictureLayout::kNchw,
                      std::span(values, count));
}

}  // namespace paddle::lite::utils::cv
