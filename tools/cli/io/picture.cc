#include "tools/cli/io/picture.h"

#include <stb_image.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <memory>

#include "lite/analysis/type_names.h"
#include "lite/ops/common/elements.h"
#include "tools/cli/print/console.h"

namespace oarlock::cli {
namespace {

constexpr std::string_view kJpegMagic = "\xff\xd8\xff";

// An unsigned number of `size` bytes; 0 if it lies outside `bytes`.
size_t ReadNumber(std::string_view bytes, size_t offset, size_t size, bool big_endian) {
  if (offset + size > bytes.size()) return 0;
  size_t number = 0;
  for (size_t i = 0; i < size; ++i) {
    number = number << 8 | static_cast<uint8_t>(bytes[offset + (big_endian ? i : size - 1 - i)]);
  }
  return number;
}

// Cameras store the sensor's rows, and an Exif orientation from 1 to 8 that turns them upright.
size_t ExifOrientation(std::string_view file) {
  constexpr std::string_view kExifMagic("Exif\0\0", 6);
  constexpr size_t kOrientationTag = 0x112;
  constexpr size_t kEntryBytes = 12;
  if (!file.starts_with(kJpegMagic)) return 1;
  for (size_t at = 2; at + 4 <= file.size() && file[at] == '\xff';
       at += 2 + ReadNumber(file, at + 2, 2, true)) {
    if (!file.substr(at + 4).starts_with(kExifMagic)) continue;
    const std::string_view tiff = file.substr(at + 4 + kExifMagic.size());
    const bool big_endian = tiff.starts_with("MM");
    const size_t directory = ReadNumber(tiff, 4, 4, big_endian);
    for (size_t i = 0; i < ReadNumber(tiff, directory, 2, big_endian); ++i) {
      const size_t entry = directory + 2 + i * kEntryBytes;
      if (ReadNumber(tiff, entry, 2, big_endian) != kOrientationTag) continue;
      const size_t orientation = ReadNumber(tiff, entry + 8, 2, big_endian);
      return orientation >= 1 && orientation <= 8 ? orientation : 1;
    }
  }
  return 1;
}

void CheckSize(DataType dtype, const Shape& shape, const Limits& limits) {
  if (ByteSize(dtype, shape) > limits.max_tensor_bytes) {
    Fail(ErrorCode::kLimit, "a picture of shape {} exceeds max_tensor_bytes ({})", shape,
         limits.max_tensor_bytes);
  }
}

class Picture {
 public:
  Picture(std::string_view file, int channels, const Limits& limits) : channels_(channels) {
    const auto* bytes = reinterpret_cast<const stbi_uc*>(file.data());
    const int size = static_cast<int>(std::min<size_t>(file.size(), INT_MAX));
    if (stbi_info_from_memory(bytes, size, &columns_, &rows_, nullptr) != 0) {
      CheckSize(DataType::kUint8, {rows_, columns_, channels}, limits);
      pixels_.reset(stbi_load_from_memory(bytes, size, &columns_, &rows_, nullptr, channels));
    }
    if (pixels_ == nullptr || rows_ == 0 || columns_ == 0) {
      const char* reason = stbi_failure_reason();
      Fail(ErrorCode::kInvalidInput, "the picture is damaged or truncated ({})",
           reason != nullptr ? reason : "no pixels");
    }
    const size_t orientation = ExifOrientation(file);
    transposed_ = orientation >= 5;
    mirror_columns_ = orientation == 2 || orientation == 3 || orientation >= 7;
    mirror_rows_ = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  }

  int64_t width() const { return transposed_ ? rows_ : columns_; }
  int64_t height() const { return transposed_ ? columns_ : rows_; }

  // Interpolates between the four pixels around (y, x), which lies inside the upright picture.
  double Sample(double y, double x, int channel) const {
    const auto top = static_cast<int64_t>(y);
    const auto left = static_cast<int64_t>(x);
    const auto along = [&](int64_t row) {
      return std::lerp(At(row, left, channel), At(row, std::min(left + 1, width() - 1), channel),
                       x - std::floor(x));
    };
    return std::lerp(along(top), along(std::min(top + 1, height() - 1)), y - std::floor(y));
  }

 private:
  double At(int64_t row, int64_t column, int channel) const {
    if (transposed_) std::swap(row, column);
    if (mirror_rows_) row = rows_ - 1 - row;
    if (mirror_columns_) column = columns_ - 1 - column;
    return pixels_.get()[(row * columns_ + column) * channels_ + channel];
  }

  std::unique_ptr<stbi_uc, void (*)(void*)> pixels_{nullptr, stbi_image_free};
  int rows_ = 0;
  int columns_ = 0;
  int channels_;
  bool transposed_ = false;
  bool mirror_rows_ = false;
  bool mirror_columns_ = false;
};

// Where the centre of the new pixel `index` lies among the old ones.
double SourceOf(int64_t index, int64_t new_size, int64_t old_size) {
  const double scale = static_cast<double>(old_size) / static_cast<double>(new_size);
  return std::clamp((static_cast<double>(index) + 0.5) * scale - 0.5, 0.0,
                    static_cast<double>(old_size - 1));
}

std::vector<double> ForEachChannel(const std::vector<double>& values, int channels,
                                   std::string_view flag) {
  if (values.size() == 1) return std::vector<double>(static_cast<size_t>(channels), values[0]);
  if (std::ssize(values) != channels) {
    Fail(ErrorCode::kInvalidInput, "{} has {}, but the input has {}", flag,
         Counted(std::ssize(values), "value"), Counted(channels, "channel"));
  }
  return values;
}

bool IsChannelCount(int64_t dim) { return dim == 1 || dim == 3 || dim == 4; }

}  // namespace

bool IsPicture(std::string_view file) {
  return file.starts_with("\x89PNG") || file.starts_with(kJpegMagic);
}

analysis::Array PictureToArray(std::string_view file, const PictureOptions& options,
                               const Shape& wanted, DataType dtype, const Limits& limits) {
  const bool channels_last =
      wanted.rank() == 4 && !IsChannelCount(wanted[1]) && IsChannelCount(wanted[3]);
  const Shape nchw = channels_last ? ChannelsFirst(wanted) : wanted;
  const bool raw = dtype == DataType::kUint8;
  if (nchw.rank() != 4 || (nchw[1] >= 0 && !IsChannelCount(nchw[1])) ||
      !(raw || ops::IsReal(dtype))) {
    Fail(ErrorCode::kInvalidInput, "it is a picture, but the model takes {} {}", dtype,
         analysis::FormatShape(wanted.dims()));
  }
  const int channels = nchw[1] < 0 ? 3 : static_cast<int>(nchw[1]);
  const std::vector<double> mean = ForEachChannel(options.mean, channels, "--mean");
  const std::vector<double> deviation = ForEachChannel(options.deviation, channels, "--std");
  const Picture picture(file, channels, limits);
  const auto side = [](int64_t asked, int64_t declared, int64_t own) {
    if (asked > 0) return asked;
    return declared > 0 ? declared : own;
  };
  const int64_t height = side(options.height, nchw[2], picture.height());
  const int64_t width = side(options.width, nchw[3], picture.width());

  const Shape shape = {1, channels, height, width};
  CheckSize(DataType::kFloat32, shape, limits);
  analysis::Array array(raw ? dtype : DataType::kFloat32, shape);
  size_t index = 0;
  for (int channel = 0; channel < channels; ++channel) {
    const int source = options.bgr && channels >= 3 && channel < 3 ? 2 - channel : channel;
    for (int64_t y = 0; y < height; ++y) {
      for (int64_t x = 0; x < width; ++x, ++index) {
        const double level = std::round(picture.Sample(
            SourceOf(y, height, picture.height()), SourceOf(x, width, picture.width()), source));
        if (raw) {
          array.values<uint8_t>()[index] = static_cast<uint8_t>(level);
        } else {
          array.values<float>()[index] =
              static_cast<float>((level / 255 - mean[channel]) / deviation[channel]);
        }
      }
    }
  }
  if (channels_last) return analysis::Transpose(array, {0, 2, 3, 1});
  return array;
}

}  // namespace oarlock::cli
