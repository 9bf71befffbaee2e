#include "lite/pictures/batch.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "lite/pictures/ports.h"
#include "model_parser/base/reserved.h"

namespace oarlock::pictures {
namespace {

using Place = PictureView::Place;

// About 30 microseconds of work. Less does not pay for waking a thread.
constexpr int64_t kLeastPixelsInTask = 32768;

bool IsGiven(const Place& place) {
  return place.left != 0 || place.top != 0 || place.width != 0 || place.height != 0;
}

Place PlaceOr(const PictureView& picture, int64_t width, int64_t height) {
  return IsGiven(picture.place) ? picture.place : Place{0, 0, width, height};
}

void Check(const PictureView& picture) {
  const Source source(picture);
  const auto [left, top, width, height] = PlaceOr(picture, source.width, source.height);
  if (std::min(width, height) < 1 || std::min(left, top) < -kLongestSide ||
      std::max({left, top, width, height}) > kLongestSide) {
    Fail(ErrorCode::kInvalidInput, "its place, of {}x{} at ({}, {}), is empty or beyond {}", width,
         height, left, top, kLongestSide);
  }
}

bool FitsFloat(double value) { return std::abs(value) <= std::numeric_limits<float>::max(); }

Range Within(Range range, int64_t begin, int64_t end) {
  return {std::clamp(begin, range.begin, range.end), std::clamp(end, range.begin, range.end)};
}

template <typename T>
void FillRow(const Target& target, const std::array<float, 4>& fill, int64_t y, Range columns) {
  const int64_t step = target.channels_last ? target.channels : 1;
  const int64_t count = columns.end - columns.begin;
  if (count == 0) return;
  T* first = static_cast<T*>(target.elements) + target.IndexOf(columns.begin, y, 0);
  for (int c = 0; c < target.channels; ++c) {
    T* out = first + target.IndexOf(0, 0, c);
    const auto value = static_cast<T>(fill[c]);
    for (int64_t i = 0; i < count; ++i) out[i * step] = value;
  }
}

template <typename T>
void PreprocessInto(std::span<const PictureView> pictures, const Preprocessing& how,
                    PictureLayout layout, std::span<T> out) {
  const Batch batch(pictures, how, kDataTypeOf<T>, layout);
  const int64_t given = out.data() == nullptr ? 0 : std::ssize(out);
  if (batch.shape().size() != given) {
    Fail(ErrorCode::kInvalidInput, "a batch of {} has {} elements, but there is room for {}",
         batch.shape(), batch.shape().size(), given);
  }
  batch.Write(out.data(), nullptr);
}

}  // namespace

Batch::Batch(std::span<const PictureView> pictures, const Preprocessing& how, DataType dtype,
             PictureLayout layout)
    : pictures_(pictures),
      target_{.holds_bytes = dtype == DataType::kUint8,
              .channels_last = layout == PictureLayout::kNhwc,
              .blue_first = IsBlueFirst(how.channels),
              .channels = BytesInPixel(how.channels),
              .width = how.width,
              .height = how.height} {
  RequireNothingReserved(how.reserved, "Preprocessing");
  if (dtype != DataType::kFloat32 && dtype != DataType::kUint8) {
    Fail(ErrorCode::kInvalidInput, "pictures become float32 or uint8, not {}", dtype);
  }
  if (layout != PictureLayout::kNchw && layout != PictureLayout::kNhwc) {
    Fail(ErrorCode::kInvalidInput, "{} is not a layout", static_cast<int>(layout));
  }
  if (IsYuv(how.channels)) Fail(ErrorCode::kInvalidInput, "channels cannot be NV21 or NV12");
  if (pictures.empty()) Fail(ErrorCode::kInvalidInput, "there are no pictures");
  for (const PictureView& picture : pictures) {
    try {
      Check(picture);
    } catch (const Error& error) {
      Fail(error.code(), "picture {}: {}", &picture - pictures.data(), error.what());
    }
    const Place place = PlaceOr(picture, picture.width, picture.height);
    if (how.width == 0) target_.width = std::max(target_.width, place.left + place.width);
    if (how.height == 0) target_.height = std::max(target_.height, place.top + place.height);
  }
  if (std::min(target_.width, target_.height) < 1 ||
      std::max(target_.width, target_.height) > kLongestSide) {
    Fail(ErrorCode::kInvalidInput, "the sides to resize to must be from 1 to {}, not {}x{}",
         kLongestSide, target_.width, target_.height);
  }
  TakeNumbers(how);
}

void Batch::TakeNumbers(const Preprocessing& how) {
  for (int c = 0; c < target_.channels; ++c) {
    const double mean = how.mean[c];
    const double deviation = how.std[c];
    const double fill = how.fill[c];
    if (deviation == 0 || !FitsFloat(1 / (255 * deviation)) || !FitsFloat(255 * mean) ||
        !FitsFloat(fill)) {
      Fail(ErrorCode::kInvalidInput, "channel {} cannot have the mean {}, std {} and fill {}", c,
           mean, deviation, fill);
    }
    if (target_.holds_bytes && (mean != 0 || deviation != 1)) {
      Fail(ErrorCode::kInvalidInput, "uint8 takes the levels as they are, without mean and std");
    }
    if (target_.holds_bytes && fill != std::clamp(std::floor(fill), 0.0, 255.0)) {
      Fail(ErrorCode::kInvalidInput, "uint8 cannot hold the fill {}", fill);
    }
    target_.offset[c] = static_cast<float>(255 * mean);
    target_.factor[c] = static_cast<float>(1 / (255 * deviation));
    fill_[c] = static_cast<float>(fill);
  }
}

Batch Batch::For(const Port& port, std::span<const PictureView> pictures, Preprocessing how) {
  const Shape declared = DeclaredShape(port);
  if (declared.rank() != 4) {
    Fail(ErrorCode::kInvalidInput, "pictures have rank 4, but its shape is {}", declared);
  }
  const bool channels_last = HasChannelsLast(declared);
  const Shape nchw = channels_last ? ChannelsFirst(declared) : declared;
  if (nchw[1] > 0 && nchw[1] != BytesInPixel(how.channels)) {
    Fail(ErrorCode::kInvalidInput, "its shape is {}, but `channels` names a format with {}",
         declared, BytesInPixel(how.channels));
  }
  if (how.height == 0) how.height = std::max<int64_t>(nchw[2], 0);
  if (how.width == 0) how.width = std::max<int64_t>(nchw[3], 0);
  return {pictures, how, port.dtype.value_or(DataType::kFloat32),
          channels_last ? PictureLayout::kNhwc : PictureLayout::kNchw};
}

Shape Batch::shape() const {
  const Shape nchw = {std::ssize(pictures_), target_.channels, target_.height, target_.width};
  return target_.channels_last ? ChannelsLast(nchw) : nchw;
}

// The rows of all the images are shared out evenly, so that a thread writes about those that it
// will read in the first layer.
void Batch::Write(void* elements, ThreadPool* pool) const {
  const int64_t height = target_.height;
  const int64_t rows = std::ssize(pictures_) * height;
  const int64_t tasks = std::clamp<int64_t>(rows * target_.width / kLeastPixelsInTask, 1,
                                            pool != nullptr ? pool->size() : 1);
  const auto write = [&](int64_t task, int /*thread*/) {
    const Range own = {rows * task / tasks, rows * (task + 1) / tasks};
    for (int64_t image = own.begin / height; image * height < own.end; ++image) {
      WriteRows(elements, image,
                Within({0, height}, own.begin - image * height, own.end - image * height));
    }
  };
  tasks == 1 ? write(0, 0) : pool->For(tasks, write);
}

void Batch::WriteRows(void* elements, int64_t image, Range rows) const {
  Target target = target_;
  const int64_t image_size = target.channels * target.height * target.width;
  target.elements = static_cast<std::byte*>(elements) + image * image_size * SizeOf(dtype());
  const Place place = PlaceOr(pictures_[image], target.width, target.height);
  const Range drawn_rows = Within(rows, place.top, place.top + place.height);
  const Range drawn_columns = Within({0, target.width}, place.left, place.left + place.width);
  Draw(Source(pictures_[image]), place, target, drawn_rows, drawn_columns);

  const auto fill = target.holds_bytes ? FillRow<uint8_t> : FillRow<float>;
  for (int64_t y = rows.begin; y < rows.end; ++y) {
    const Range drawn = y >= drawn_rows.begin && y < drawn_rows.end ? drawn_columns : Range{0, 0};
    fill(target, fill_, y, {0, drawn.begin});
    fill(target, fill_, y, {drawn.end, target.width});
  }
}

}  // namespace oarlock::pictures

namespace oarlock {

void Preprocess(std::span<const PictureView> pictures, const Preprocessing& how,
                PictureLayout layout, std::span<float> out) {
  pictures::PreprocessInto(pictures, how, layout, out);
}

void Preprocess(std::span<const PictureView> pictures, const Preprocessing& how,
                PictureLayout layout, std::span<uint8_t> out) {
  pictures::PreprocessInto(pictures, how, layout, out);
}

}  // namespace oarlock
