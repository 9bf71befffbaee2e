#include "tools/cli/pictures/orientation.h"

#include <algorithm>

namespace oarlock::cli {
namespace {

constexpr std::string_view kExifMagic("Exif\0\0", 6);

// Only JPEG needs the magic in front, but some programs write it in the other formats too.
int ExifOrientation(std::string_view exif) {
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kEntryBytes = 12;
  if (exif.starts_with(kExifMagic)) exif.remove_prefix(kExifMagic.size());
  const bool big_endian = exif.starts_with("MM");
  const size_t directory = ReadNumber(exif, 4, 4, big_endian);
  for (size_t i = 0; i < ReadNumber(exif, directory, 2, big_endian); ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    if (ReadNumber(exif, entry, 2, big_endian) != kOrientationTag) continue;
    return static_cast<int>(ReadNumber(exif, entry + 8, 2, big_endian));
  }
  return 1;
}

}  // namespace

size_t ReadNumber(std::string_view bytes, size_t offset, size_t size, bool big_endian) {
  if (offset + size > bytes.size()) return 0;
  size_t number = 0;
  for (size_t i = 0; i < size; ++i) {
    number = number << 8 | static_cast<uint8_t>(bytes[offset + (big_endian ? i : size - 1 - i)]);
  }
  return number;
}

int JpegOrientation(std::string_view file) {
  for (size_t at = 2; at + 4 <= file.size() && file[at] == '\xff';
       at += 2 + ReadNumber(file, at + 2, 2, true)) {
    if (file.substr(at + 4).starts_with(kExifMagic)) return ExifOrientation(file.substr(at + 4));
  }
  return 1;
}

// A chunk is a length, a name, the data and a checksum.
int PngOrientation(std::string_view file) {
  for (size_t at = 8; at + 8 <= file.size(); at += 12 + ReadNumber(file, at, 4, true)) {
    if (file.substr(at + 4, 4) == "eXIf") return ExifOrientation(file.substr(at + 8));
  }
  return 1;
}

// A chunk is a name, a length, and the data padded to an even size.
int WebpOrientation(std::string_view file) {
  for (size_t at = 12; at + 8 <= file.size();
       at += 8 + (ReadNumber(file, at + 4, 4, false) + 1) / 2 * 2) {
    if (file.substr(at, 4) == "EXIF") return ExifOrientation(file.substr(at + 8));
  }
  return 1;
}

Picture TurnUpright(Picture stored, int orientation, const Limits& limits) {
  if (orientation < 2 || orientation > 8) return stored;
  const bool transposed = orientation >= 5;
  const bool mirror_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool mirror_y =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const auto [width, height] = stored.size;
  Picture upright(transposed ? Size{height, width} : stored.size, stored.channels, limits);
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      std::copy_n(stored.At(mirror_x ? width - 1 - x : x, mirror_y ? height - 1 - y : y),
                  stored.channels, transposed ? upright.At(y, x) : upright.At(x, y));
    }
  }
  return upright;
}

}  // namespace oarlock::cli
