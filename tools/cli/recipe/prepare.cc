#include "tools/cli/recipe/prepare.h"

#include <algorithm>
#include <cmath>

#include "lite/analysis/type_names.h"
#include "lite/ops/common/elements.h"
#include "tools/cli/pictures/picture.h"
#include "tools/cli/print/console.h"
#include "tools/cli/recipe/steps.h"

namespace oarlock::cli {
namespace {

using pictures::IsChannelCount;

Point Centred(Size size) {
  return {static_cast<double>(size.width) / 2, static_cast<double>(size.height) / 2};
}

// A picture on its way through the steps.
class Work {
 public:
  Work(Picture picture, bool normalizes, const Limits& limits)
      : picture_(std::move(picture)), normalizes_(normalizes), limits_(limits) {
    placement_.picture = placement_.input = placement_.resized = picture_.size;
  }

  void operator()(const Resize& step) {
    const Size old = placement_.input;
    const auto [size, scale] = step.target(old);
    const Resampling how = {size, step.filter, scale, step.whole_levels && !is_normalized_};
    values_ = HasValues() ? Resample(values_, how, limits_) : Resample(picture_, how, limits_);
    const Point factor =
        scale != 0 ? Point{scale, scale}
                   : Point{Centred(size).x / Centred(old).x, Centred(size).y / Centred(old).y};
    Move(factor, {});
    placement_.resized = size;
    placement_.resize_scale = placement_.scale;
  }

  void operator()(const CropCentre& step) {
    const Size old = placement_.input;
    if (step.size.width > old.width || step.size.height > old.height) {
      Fail(ErrorCode::kInvalidInput, "a picture of {} is too small to crop to {}", old, step.size);
    }
    Reframe(step.size, (step.size.width - old.width) / 2, (step.size.height - old.height) / 2, {0});
  }

  void operator()(const Pad& step) {
    const Size old = placement_.input;
    const Size size = step.target(old);
    if (size.width < old.width || size.height < old.height) {
      Fail(ErrorCode::kInvalidInput, "a picture of {} is too large to pad to {}", old, size);
    }
    if (size != old) Reframe(size, 0, 0, step.values);
  }

  void operator()(const Centre& step) {
    const Size old = placement_.input;
    if (step.size) {
      const double scale = static_cast<double>(step.size->width) / Longer(old);
      Warp(*step.size, scale,
           {Centred(*step.size).x - Centred(old).x * scale,
            Centred(*step.size).y - Centred(old).y * scale});
    } else {
      const Size size = {(old.width | step.mask) + 1, (old.height | step.mask) + 1};
      Reframe(size, size.width / 2 - old.width / 2, size.height / 2 - old.height / 2, {0});
    }
  }

  void operator()(const Normalize& step) {
    const std::vector<double> mean = ForEachChannel(step.mean, "--mean");
    const std::vector<double> deviation = ForEachChannel(step.deviation, "--std");
    if (!normalizes_) return;
    std::vector<float>& values = Values().values;
    for (size_t i = 0; i < values.size(); i += mean.size()) {
      for (size_t c = 0; c < mean.size(); ++c) {
        values[i + c] = static_cast<float>((values[i + c] / 255.0 - mean[c]) / deviation[c]);
      }
    }
    is_normalized_ = true;
  }

  // The levels become real numbers as late as they can, since a photo is large until it is resized.
  Raster<float>& Values() {
    if (!HasValues()) values_ = Resample(picture_, {picture_.size}, limits_);
    return values_;
  }
  const Placement& placement() const { return placement_; }

 private:
  bool HasValues() const { return !values_.values.empty(); }

  std::vector<double> ForEachChannel(const std::vector<double>& values,
                                     std::string_view name) const {
    const int64_t channels = picture_.channels;
    if (values.size() == 1) return std::vector<double>(static_cast<size_t>(channels), values[0]);
    if (std::ssize(values) != channels) {
      Fail(ErrorCode::kInvalidInput, "{} has {}, but the input has {}", name,
           Counted(std::ssize(values), "value"), Counted(channels, "channel"));
    }
    return values;
  }

  // Notes that what lay at p now lies at p * factor + shift.
  void Move(Point factor, Point shift) {
    Placement& at = placement_;
    at.scale = {at.scale.x * factor.x, at.scale.y * factor.y};
    at.offset = {at.offset.x * factor.x + shift.x, at.offset.y * factor.y + shift.y};
    at.input = values_.size;
  }

  // Lays the picture at (left, top) on one of `size` that is filled with `fill`.
  void Reframe(Size size, int64_t left, int64_t top, const std::vector<double>& fill) {
    const Raster<float>& old = Values();
    const std::vector<double> wide = ForEachChannel(fill, "the padding");
    const std::vector<float> pixel(wide.begin(), wide.end());
    Raster<float> framed(size, old.channels, limits_);
    for (int64_t y = 0; y < size.height; ++y) {
      for (int64_t x = 0; x < size.width; ++x) {
        std::copy_n(old.Holds(x - left, y - top) ? old.At(x - left, y - top) : pixel.data(),
                    old.channels, framed.At(x, y));
      }
    }
    values_ = std::move(framed);
    Move({1, 1}, {static_cast<double>(left), static_cast<double>(top)});
  }

  // As OpenCV's warpAffine, which places its samples to a 32nd of a pixel.
  void Warp(Size size, double scale, Point shift) {
    const Raster<float>& old = Values();
    const auto locate = [&](int64_t index, double by) {
      const double at = std::floor((static_cast<double>(index) - by) / scale * 32 + 0.5) / 32;
      return std::pair(static_cast<int64_t>(std::floor(at)), at - std::floor(at));
    };
    Raster<float> warped(size, old.channels, limits_);
    for (int64_t y = 0; y < size.height; ++y) {
      const auto [top, down] = locate(y, shift.y);
      for (int64_t x = 0; x < size.width; ++x) {
        const auto [left, across] = locate(x, shift.x);
        for (int64_t c = 0; c < old.channels; ++c) {
          const auto at = [&](int64_t column, int64_t row) {
            return old.Holds(column, row) ? old.At(column, row)[c] : 0.0;
          };
          const double value =
              std::lerp(std::lerp(at(left, top), at(left + 1, top), across),
                        std::lerp(at(left, top + 1), at(left + 1, top + 1), across), down);
          warped.At(x, y)[c] = static_cast<float>(is_normalized_ ? value : std::round(value));
        }
      }
    }
    values_ = std::move(warped);
    Move({scale, scale}, shift);
  }

  Picture picture_;
  Raster<float> values_;
  Placement placement_;
  bool normalizes_;
  bool is_normalized_ = false;
  const Limits& limits_;
};

template <typename T>
analysis::Array ToArray(const Raster<float>& raster, bool channels_last) {
  const auto [width, height] = raster.size;
  const int64_t channels = raster.channels;
  analysis::Array array(kDataTypeOf<T>, channels_last ? Shape{1, height, width, channels}
                                                      : Shape{1, channels, height, width});
  const std::span<T> elements = array.values<T>();
  for (int64_t pixel = 0; pixel < width * height; ++pixel) {
    for (int64_t c = 0; c < channels; ++c) {
      float value = raster.values[pixel * channels + c];
      if constexpr (std::is_integral_v<T>) value = std::round(std::clamp(value, 0.0F, 255.0F));
      elements[channels_last ? pixel * channels + c : c * width * height + pixel] =
          static_cast<T>(value);
    }
  }
  return array;
}

}  // namespace

Size PictureSizeIn(const Shape& shape) {
  return HasChannelsLast(shape) ? Size{shape[2], shape[1]} : Size{shape[3], shape[2]};
}

bool CanTakePicture(const Port& port) {
  const Shape shape = DeclaredShape(port);
  const DataType dtype = port.dtype.value_or(DataType::kFloat32);
  return shape.rank() == 4 &&
         (shape[1] < 0 || IsChannelCount(shape[1]) || HasChannelsLast(shape)) &&
         (dtype == DataType::kUint8 || ops::IsReal(dtype)) && !DescribesPlacement(port);
}

PreparedPicture Prepare(std::string_view file, const Recipe& recipe, const Port& port,
                        const Limits& limits) {
  if (!CanTakePicture(port)) {
    Fail(ErrorCode::kInvalidInput, "it is a picture, but the model takes {}",
         analysis::TypeOf(port));
  }
  const bool channels_last = HasChannelsLast(DeclaredShape(port));
  const Shape nchw = channels_last ? ChannelsFirst(DeclaredShape(port)) : DeclaredShape(port);
  const bool raw = port.dtype == DataType::kUint8;
  const int channels = nchw[1] < 0 ? 3 : static_cast<int>(nchw[1]);

  Picture picture = DecodePicture(file, channels, limits);
  if (recipe.bgr && channels >= 3) {
    for (auto pixel = picture.values.begin(); pixel != picture.values.end(); pixel += channels) {
      std::swap(pixel[0], pixel[2]);
    }
  }
  Work work(std::move(picture), /*normalizes=*/!raw, limits);
  if (std::ranges::all_of(recipe.steps, Normalizes)) {
    work(Resize{[&](Size own) {
      return Target{{nchw[3] > 0 ? nchw[3] : own.width, nchw[2] > 0 ? nchw[2] : own.height}};
    }});
  }
  for (const Step& step : recipe.steps) std::visit(work, step.action);
  return {raw ? ToArray<uint8_t>(work.Values(), channels_last)
              : ToArray<float>(work.Values(), channels_last),
          work.placement()};
}

bool DescribesPlacement(const Port& port) { return DescribePlacement(port, {}).has_value(); }

// The forms with three and four numbers, and the names im_size and im_info, are from before
// PaddleDetection 2.
std::optional<analysis::Array> DescribePlacement(const Port& port, const Placement& placement) {
  const auto sides = [](Size size) {
    return std::vector{static_cast<double>(size.height), static_cast<double>(size.width)};
  };
  const Shape declared = port.shape ? Shape(*port.shape) : Shape();
  const int64_t count = declared.rank() > 0 ? declared[declared.rank() - 1] : -1;
  const auto [x, y] = placement.resize_scale;
  std::vector<double> values;
  if (port.name == "scale_factor") {
    values = count == 4 ? std::vector{x, y, x, y} : std::vector{y, x};
  } else if (port.name == "im_size") {
    values = sides(placement.picture);
  } else if (port.name == "im_shape") {
    values = sides(count == 3 ? placement.picture : placement.resized);
    if (count == 3) values.push_back(1);
  } else if (port.name == "im_info") {
    values = sides(placement.input);
    values.push_back(x);
  }
  if (values.empty() || declared.rank() > 2 || (count >= 0 && count != std::ssize(values))) {
    return std::nullopt;
  }
  const DataType dtype =
      port.dtype.value_or(port.name == "im_size" ? DataType::kInt32 : DataType::kFloat32);
  analysis::Array array(
      dtype, declared.rank() == 1 ? Shape{std::ssize(values)} : Shape{1, std::ssize(values)});
  VisitDataType(dtype, [&]<typename T>() {
    std::ranges::transform(values, array.values<T>().begin(),
                           [](double value) { return static_cast<T>(static_cast<float>(value)); });
  });
  return array;
}

}  // namespace oarlock::cli
