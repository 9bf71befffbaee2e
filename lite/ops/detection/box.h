// Boxes, as the detection ops share them.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "lite/ops/common/lod.h"

namespace oarlock::ops {

// Where a function takes `extra`, it is 1 if coordinates count pixels and both ends belong to the
// box, and otherwise 0.
template <typename T>
struct Box {
  static Box At(const T* boxes, int64_t index) {
    const T* box = boxes + 4 * index;
    return {box[0], box[1], box[2], box[3]};
  }
  static Box Around(T x, T y, T width, T height, T extra = 0) {
    return {x - width / 2, y - height / 2, x + width / 2 - extra, y + height / 2 - extra};
  }
  // Returns the place for the next box.
  T* Store(T* to) const { return std::copy_n(std::data({x1, y1, x2, y2}), 4, to); }

  T Width(T extra) const { return x2 - x1 + extra; }
  T Height(T extra) const { return y2 - y1 + extra; }
  T CenterX(T extra) const { return x1 + Width(extra) / 2; }
  T CenterY(T extra) const { return y1 + Height(extra) / 2; }
  T Area(T extra) const { return x2 < x1 || y2 < y1 ? 0 : Width(extra) * Height(extra); }
  Box Clipped(T right, T bottom) const {
    const auto clip = [](T value, T most) { return std::max(std::min(value, most), T{0}); };
    return {clip(x1, right), clip(y1, bottom), clip(x2, right), clip(y2, bottom)};
  }

  // This prior after a detector's `deltas`: shifts of the centre, and logarithms of the growth.
  Box Moved(const T* deltas, const T* variances, T extra,
            T most_growth = std::numeric_limits<T>::infinity()) const {
    const auto growth = [&](int i) {
      return std::exp(std::min(variances[i] * deltas[i], most_growth));
    };
    return Around(variances[0] * deltas[0] * Width(extra) + CenterX(extra),
                  variances[1] * deltas[1] * Height(extra) + CenterY(extra),
                  growth(2) * Width(extra), growth(3) * Height(extra), extra);
  }

  // Intersection over union.
  T Overlap(const Box& other, T extra) const {
    const Box both{std::max(x1, other.x1), std::max(y1, other.y1), std::min(x2, other.x2),
                   std::min(y2, other.y2)};
    if (other.x1 > x2 || other.x2 < x1 || other.y1 > y2 || other.y2 < y1) return 0;
    const T shared = both.Width(extra) * both.Height(extra);
    return shared / (Area(extra) + other.Area(extra) - shared);
  }

  T x1, y1, x2, y2;
};

// The overlap above which a box is suppressed. With an eta below 1 it falls as boxes are kept.
template <typename T>
struct OverlapLimit {
  void Kept() {
    if (eta < 1 && value > 0.5) value *= eta;
  }
  T value;
  T eta;
};

inline void RequireBoxList(const Tensor& boxes, std::string_view what) {
  Require(boxes.rank() == 2 && boxes.shape[1] == 4, "{} must be [boxes, 4], but its shape is {}",
          what, boxes.shape);
}

// Which rows of `boxes` belong to which image: by `counts` if that is not null, else by the LoD.
inline Sequences BoxesByImage(OpContext& op, const Tensor& boxes, const Tensor* counts,
                              std::string_view what) {
  if (counts == nullptr) return {boxes, what};
  const Ints offsets = OffsetsFromCounts(op, *counts);
  Require(offsets.back() == boxes.shape[0], "the counts add up to {}, but {} has {} rows",
          offsets.back(), what, boxes.shape[0]);
  return {offsets, boxes.shape[0], what};
}

// Gives the number of boxes of each image as an int32 output.
inline void OutputCounts(OpContext& op, Name slot, Ints offsets, int64_t index = 0) {
  const int64_t images = std::ssize(offsets) - 1;
  Tensor& out = op.Output(slot, DataType::kInt32, {images}, index);
  out.lod.clear();
  for (int64_t i = 0; i < images; ++i) {
    out.data<int32_t>()[i] = static_cast<int32_t>(offsets[i + 1] - offsets[i]);
  }
}

}  // namespace oarlock::ops
