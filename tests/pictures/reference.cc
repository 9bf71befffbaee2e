#include "tests/pictures/reference.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace oarlock::testing {
namespace {

using enum PixelFormat;

bool IsYuv(PixelFormat format) { return format == kNv21 || format == kNv12; }

struct Colour {
  int red;
  int green;
  int blue;
  int alpha = 255;
};

Colour YuvColour(const PictureView& picture, int64_t x, int64_t y) {
  const int luma = picture.pixels[y * picture.width + x];
  const int64_t pair =
      picture.width * picture.height + 2 * (y / 2 * ((picture.width + 1) / 2) + x / 2);
  const int u = picture.pixels[picture.format == kNv12 ? pair : pair + 1] - 128;
  const int v = picture.pixels[picture.format == kNv12 ? pair + 1 : pair] - 128;
  if (picture.full_range) {
    const auto level = [&](int sum) { return std::clamp(luma + ((sum + 8192) >> 14), 0, 255); };
    return {level(22987 * v), level(-5636 * u - 11698 * v), level(29049 * u)};
  }
  const auto level = [&](int sum) {
    return std::clamp((std::max(luma - 16, 0) * 1220542 + sum + 524288) >> 20, 0, 255);
  };
  return {level(1673527 * v), level(-409993 * u - 852492 * v), level(2116026 * u)};
}

Bytes Converted(const PictureView& picture, PixelFormat channels) {
  const int depth = DepthOf(picture.format);
  Bytes converted;
  for (int64_t y = 0; y < picture.height; ++y) {
    for (int64_t x = 0; x < picture.width; ++x) {
      const uint8_t* pixel = &picture.pixels[(y * picture.width + x) * depth];
      Colour colour = IsYuv(picture.format) ? YuvColour(picture, x, y)
                      : depth == 1          ? Colour{pixel[0], pixel[0], pixel[0]}
                                            : Colour{pixel[0], pixel[1], pixel[2]};
      if (depth == 4) colour.alpha = pixel[3];
      if (picture.format == kBgr || picture.format == kBgra) std::swap(colour.red, colour.blue);
      if (channels == kGray) {
        const int sum = colour.red * 9798 + colour.green * 19235 + colour.blue * 3735;
        converted.push_back(depth == 1 ? pixel[0] : (sum + 16384) >> 15);
        continue;
      }
      if (channels == kBgr || channels == kBgra) std::swap(colour.red, colour.blue);
      for (const int level : {colour.red, colour.green, colour.blue}) converted.push_back(level);
      if (DepthOf(channels) == 4) converted.push_back(colour.alpha);
    }
  }
  return converted;
}

struct Neighbour {
  int64_t index;
  int64_t weight;  // Of 2048.
};

// Past the edge, a column takes one pixel alone, while a row takes the same row twice.
std::array<Neighbour, 2> Neighbours(int64_t index, int64_t old_length, int64_t new_length,
                                    bool is_column) {
  const double step = 1 / (static_cast<double>(new_length) / static_cast<double>(old_length));
  const auto at = static_cast<float>((static_cast<double>(index) + 0.5) * step - 0.5);
  const auto first = static_cast<int64_t>(std::floor(at));
  const bool is_alone = is_column && (first < 0 || first >= old_length - 1);
  const float share = is_alone ? 0 : at - std::floor(at);
  return {{{std::clamp<int64_t>(first, 0, old_length - 1), std::lrint((1 - share) * 2048)},
           {std::clamp<int64_t>(first + 1, 0, old_length - 1), std::lrint(share * 2048)}}};
}

}  // namespace

Bytes RandomBytes(size_t count) {
  std::mt19937 random(count);
  Bytes bytes(count);
  for (uint8_t& byte : bytes) byte = random();
  return bytes;
}

int DepthOf(PixelFormat format) {
  return format == kRgba || format == kBgra ? 4 : format == kRgb || format == kBgr ? 3 : 1;
}

size_t ByteCount(PixelFormat format, int64_t width, int64_t height) {
  const int64_t pairs = IsYuv(format) ? (width + 1) / 2 * ((height + 1) / 2) : 0;
  return width * height * DepthOf(format) + 2 * pairs;
}

Bytes ReferenceLevels(const PictureView& picture, PixelFormat channels, int64_t width,
                      int64_t height) {
  const Bytes converted = Converted(picture, channels);
  const int depth = DepthOf(channels);
  Bytes levels;
  for (int64_t y = 0; y < height; ++y) {
    const auto rows = Neighbours(y, picture.height, height, false);
    for (int64_t x = 0; x < width; ++x) {
      const auto columns = Neighbours(x, picture.width, width, true);
      for (int c = 0; c < depth; ++c) {
        int64_t quarters = 0;
        for (const Neighbour& row : rows) {
          int64_t sum = 0;
          for (const Neighbour& column : columns) {
            sum +=
                column.weight * converted[(row.index * picture.width + column.index) * depth + c];
          }
          quarters += sum / 16 * row.weight / 65536;
        }
        levels.push_back((quarters + 2) / 4);
      }
    }
  }
  return levels;
}

std::vector<double> ReferenceImage(const PictureView& picture, const Preprocessing& how,
                                   PictureLayout layout, bool as_levels) {
  const auto [left, top, width, height] =
      picture.place.width > 0 ? picture.place : PictureView::Place{0, 0, how.width, how.height};
  const Bytes levels = ReferenceLevels(picture, how.channels, width, height);
  const int depth = DepthOf(how.channels);
  std::vector<double> image(how.width * how.height * depth);
  for (int64_t y = 0; y < how.height; ++y) {
    for (int64_t x = 0; x < how.width; ++x) {
      for (int c = 0; c < depth; ++c) {
        double value = how.fill[c];
        if (x >= left && x < left + width && y >= top && y < top + height) {
          value = levels[((y - top) * width + x - left) * depth + c];
          if (!as_levels) value = (value / 255 - how.mean[c]) / how.std[c];
        }
        image[layout == PictureLayout::kNhwc ? (y * how.width + x) * depth + c
                                             : (c * how.height + y) * how.width + x] = value;
      }
    }
  }
  return image;
}

}  // namespace oarlock::testing
