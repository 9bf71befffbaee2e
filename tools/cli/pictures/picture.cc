#include "tools/cli/pictures/picture.h"

#include <stb_image.h>
#include <stb_image_write.h>
#include <webp/decode.h>

#include <algorithm>
#include <array>
#include <climits>
#include <memory>

#include "model_parser/file_tree.h"
#include "model_parser/platform/path.h"
#include "tools/cli/pictures/orientation.h"
#include "tools/cli/pictures/tiff.h"

namespace oarlock::cli {
namespace {

using namespace std::string_view_literals;

bool IsPng(std::string_view file) { return file.starts_with("\x89PNG"); }
bool IsJpeg(std::string_view file) { return file.starts_with("\xff\xd8\xff"); }
// The size of the second header, which is a small number, tells it from text.
bool IsBmp(std::string_view file) {
  return file.starts_with("BM") && file.size() >= 18 && file.substr(15, 3) == "\0\0\0"sv;
}
bool IsWebp(std::string_view file) {
  return file.starts_with("RIFF") && file.size() >= 12 && file.substr(8, 4) == "WEBP";
}
bool IsTiff(std::string_view file) {
  return std::ranges::any_of(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
                             [&](std::string_view magic) { return file.starts_with(magic); });
}

std::string EndingOf(const std::string& path) {
  return parser::Lower(platform::Path(path).extension());
}

[[noreturn]] void FailAsDamaged(const char* reason) {
  Fail(ErrorCode::kInvalidInput, "the picture is damaged or truncated ({})",
       reason != nullptr ? reason : "no pixels");
}

// stb would give black for the rows that a BMP file lacks.
void RequireWholeBmp(std::string_view file, Size size) {
  const auto number = [&](size_t at, size_t bytes) { return ReadNumber(file, at, bytes, false); };
  const bool has_old_header = number(14, 4) == 12;
  const size_t bits = number(has_old_header ? 24 : 28, 2);
  const uint64_t row = (static_cast<uint64_t>(size.width) * bits + 7) / 8;
  const uint64_t padded_row = (row + 3) / 4 * 4;
  if (!has_old_header && (number(30, 4) == 1 || number(30, 4) == 2)) {
    Fail(ErrorCode::kUnsupported, "the BMP picture is run-length encoded; save it as PNG");
  }
  // Some programs leave out the last row's padding.
  if (number(10, 4) + padded_row * static_cast<uint64_t>(size.height - 1) + row > file.size()) {
    FailAsDamaged("rows are missing");
  }
}

// stb would allocate as much as a chunk of pixels declares, before it sees that the file is
// shorter.
void RequireWholePng(std::string_view file) {
  for (uint64_t at = 8; at + 8 <= file.size() && file.substr(at + 4, 4) != "IEND";) {
    const uint64_t end = at + 8 + ReadNumber(file, at, 4, true);
    if (end > file.size()) FailAsDamaged("a chunk is longer than the file");
    at = end + 4;
  }
}

// Before 2.28, stb writes past the end of a Huffman table that declares more than 256 codes.
void RequireSmallHuffmanTables(std::string_view file) {
  constexpr size_t kTablesMarker = 0xc4;
  constexpr size_t kCodeLengths = 16;
  const auto byte = [&](size_t at) { return ReadNumber(file, at, 1, true); };
  for (size_t at = 0; (at = file.find('\xff', at)) != std::string_view::npos;) {
    const size_t marker = byte(++at);
    if (marker == 0xd9) return;  // The end of the picture.
    // Padding, restarts and the coded pixels have no length.
    if (marker < 0xc0 || marker == 0xff || (marker >= 0xd0 && marker <= 0xd8)) continue;
    const size_t end = at + 1 + ReadNumber(file, at + 1, 2, true);
    for (size_t table = at + 3; marker == kTablesMarker && table < end;) {
      size_t codes = 0;
      for (size_t length = 1; length <= kCodeLengths; ++length) codes += byte(table + length);
      if (codes > 256) FailAsDamaged("a Huffman table is too large");
      table += 1 + kCodeLengths + codes;
    }
    at = end;
  }
}

Picture DecodeWithStb(std::string_view file, int channels, const Limits& limits) {
  const auto* bytes = reinterpret_cast<const stbi_uc*>(file.data());
  const int length = static_cast<int>(std::min<size_t>(file.size(), INT_MAX));
  if (IsJpeg(file)) RequireSmallHuffmanTables(file);
  int width = 0;
  int height = 0;
  const bool has_header = stbi_info_from_memory(bytes, length, &width, &height, nullptr) != 0;
  // A BMP file whose rows go downwards declares a negative height.
  const Size size = {width, std::abs(int64_t{height})};
  if (IsBmp(file)) RequireWholeBmp(file, size);
  if (IsPng(file)) RequireWholePng(file);
  if (!has_header || size.width <= 0 || size.height == 0) FailAsDamaged(stbi_failure_reason());
  Picture picture(size, channels, limits);
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(bytes, length, &width, &height, nullptr, channels), stbi_image_free);
  if (pixels == nullptr || Size{width, height} != size) FailAsDamaged(stbi_failure_reason());
  std::copy_n(pixels.get(), picture.values.size(), picture.values.data());
  return picture;
}

Picture DecodeWebp(std::string_view file, const Limits& limits) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(file.data());
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(bytes, file.size(), &features) != VP8_STATUS_OK) FailAsDamaged("bad header");
  if (features.has_animation != 0) {
    Fail(ErrorCode::kUnsupported, "the WebP picture is animated; save one frame of it");
  }
  Picture picture({features.width, features.height}, 4, limits);
  if (WebPDecodeRGBAInto(bytes, file.size(), picture.values.data(), picture.values.size(),
                         features.width * 4) == nullptr) {
    FailAsDamaged("bad pixels");
  }
  return picture;
}

Picture FromRgba(const Picture& rgba, int channels, const Limits& limits) {
  Picture picture(rgba.size, channels, limits);
  const uint8_t* from = rgba.values.data();
  for (auto to = picture.values.begin(); to != picture.values.end(); to += channels, from += 4) {
    if (channels == 1) {
      // The same weights as stb's, so that the format makes no difference.
      *to = static_cast<uint8_t>((from[0] * 77 + from[1] * 150 + from[2] * 29) >> 8);
    } else {
      std::copy_n(from, channels, to);
    }
  }
  return picture;
}

}  // namespace

bool IsPicture(std::string_view file) {
  return IsPng(file) || IsJpeg(file) || IsBmp(file) || IsWebp(file) || IsTiff(file);
}

bool HasPictureEnding(const std::string& path) {
  const std::string ending = EndingOf(path);
  return CanEncodePicture(path) || ending == ".webp" || ending == ".tif" || ending == ".tiff";
}

Picture DecodePicture(std::string_view file, int channels, const Limits& limits) {
  if (IsTiff(file)) {
    const StoredPicture stored = DecodeTiff(file, limits);
    return TurnUpright(FromRgba(stored.rgba, channels, limits), stored.orientation, limits);
  }
  if (IsWebp(file)) {
    return TurnUpright(FromRgba(DecodeWebp(file, limits), channels, limits), WebpOrientation(file),
                       limits);
  }
  const int orientation = IsJpeg(file)  ? JpegOrientation(file)
                          : IsPng(file) ? PngOrientation(file)
                                        : 1;
  return TurnUpright(DecodeWithStb(file, channels, limits), orientation, limits);
}

bool CanEncodePicture(const std::string& path) {
  const std::string ending = EndingOf(path);
  return ending == ".png" || ending == ".jpg" || ending == ".jpeg" || ending == ".bmp";
}

std::string EncodePicture(const Picture& picture, const std::string& path) {
  constexpr int kJpegQuality = 92;
  constexpr int kLongestJpegSide = 65535;
  const std::string ending = EndingOf(path);
  const bool is_jpeg = ending.starts_with(".jp");
  // stb counts bytes in an int.
  if (picture.values.size() > INT_MAX / 4 ||
      (is_jpeg && std::max(picture.size.width, picture.size.height) > kLongestJpegSide)) {
    Fail(ErrorCode::kLimit, "a picture of {} is too large to write as {}", picture.size, path);
  }
  std::string file;
  const auto append = [](void* target, void* bytes, int count) {
    static_cast<std::string*>(target)->append(static_cast<char*>(bytes),
                                              static_cast<size_t>(count));
  };
  const auto write = [&](auto function, auto... more) {
    return function(append, &file, static_cast<int>(picture.size.width),
                    static_cast<int>(picture.size.height), static_cast<int>(picture.channels),
                    picture.values.data(), more...);
  };
  const int written = is_jpeg            ? write(stbi_write_jpg_to_func, kJpegQuality)
                      : ending == ".bmp" ? write(stbi_write_bmp_to_func)
                                         : write(stbi_write_png_to_func, 0);
  if (written == 0) throw std::bad_alloc();
  return file;
}

}  // namespace oarlock::cli
