// The regions of roi_align and its kin, for every kernel of theirs.
#pragma once

#include <algorithm>
#include <cmath>

#include "lite/ops/common/layout.h"
#include "lite/ops/detection/box.h"

namespace oarlock::ops {

// The pixels that one bin covers along one axis.
struct Bin {
  int64_t start;
  int64_t end;
};

struct Regions {
  // `images` is the shape of X, channels first.
  Regions(OpContext& context, const Shape& images)
      : op(context),
        x(images),
        rois(op.Input("ROIs")),
        rows(SizeAttr(op, "pooled_height", 1, 1)),
        columns(SizeAttr(op, "pooled_width", 1, 1)),
        scale(op.Attr<float>("spatial_scale", 1)) {
    RequireRank({.shape = x}, 4, "X");
    RequireBoxList(rois, "ROIs");
    height = CheckedSize(x[2], 1, "the height of X");
    width = CheckedSize(x[3], 1, "the width of X");
    channels = x[1];
  }

  Shape OutputShape() const { return {rois.shape[0], channels, rows, columns}; }

  // Calls `visit(image, box)` for each region, in the pixels of X.
  template <typename T, typename Visit>
  void ForEach(Visit visit) const {
    const Tensor* counts = op.OptionalInput("RoisNum");
    const int64_t whole[] = {0, rois.shape[0]};
    const bool one_image = x[0] == 1 && counts == nullptr && rois.lod.empty();
    const Sequences images =
        one_image ? Sequences(whole, whole[1], "ROIs") : BoxesByImage(op, rois, counts, "ROIs");
    Require(images.count() == x[0], "X has {} images, but ROIs are given for {}", x[0],
            images.count());
    for (int64_t image = 0; image < images.count(); ++image) {
      for (int64_t i = images.start(image); i < images.end(image); ++i) {
        const auto box = Box<T>::At(rois.data<T>(), i);
        const Box<T> scaled{box.x1 * scale, box.y1 * scale, box.x2 * scale, box.y2 * scale};
        for (const T value : {scaled.x1, scaled.y1, scaled.x2, scaled.y2}) {
          Require(std::abs(value) <= kFarthest, "a region reaches to {}", value);
        }
        visit(image, scaled);
      }
    }
  }

  // Bounds a region's coordinates, and with them the number of samples.
  static constexpr int kFarthest = 1 << 20;

  OpContext& op;
  Shape x;
  const Tensor& rois;
  int64_t rows;
  int64_t columns;
  float scale;
  int64_t height;
  int64_t width;
  int64_t channels;  // Of the output. Each has an equal share of the planes of X.
};

// The mean of a grid of bilinear samples is separable: along each axis, a bin gives each pixel
// a weight.
template <typename T>
struct AlignedAxis {
  AlignedAxis(OpContext& op, int64_t bin_count, int64_t pixels)
      : length(pixels),
        bins(op.Scratch<Bin>(bin_count)),
        weights(op.Scratch<T>(bin_count * pixels)),
        sampling(op.Attr<int64_t>("sampling_ratio", -1)),
        aligned(op.Attr<bool>("aligned", false)) {
    Require(sampling <= Regions::kFarthest, "sampling_ratio is too large: {}", sampling);
  }

  void Cover(T from, T to) {
    if (aligned) {
      from -= T(0.5);
      to -= T(0.5);
    }
    const T size = (aligned ? to - from : std::max(to - from, T{1})) / static_cast<T>(bins.size());
    const int64_t samples = sampling > 0 ? sampling : static_cast<int64_t>(std::ceil(size));
    std::fill(weights.begin(), weights.end(), T{0});
    for (int64_t b = 0; b < std::ssize(bins); ++b) {
      Bin& bin = bins[b] = {length, 0};
      for (int64_t i = 0; i < samples; ++i) {
        const T at = from + size * (static_cast<T>(b) +
                                    (static_cast<T>(i) + T(0.5)) / static_cast<T>(samples));
        if (at < -1 || at > static_cast<T>(length)) continue;
        const T inside = std::max(at, T{0});
        const int64_t low = std::min(static_cast<int64_t>(inside), length - 1);
        const int64_t high = std::min(low + 1, length - 1);
        const T fraction = inside - static_cast<T>(low);
        weights[b * length + low] += (1 - fraction) / static_cast<T>(samples);
        weights[b * length + high] += fraction / static_cast<T>(samples);
        bin = {std::min(bin.start, low), std::max(bin.end, high + 1)};
      }
    }
  }

  int64_t length;
  std::span<Bin> bins;
  std::span<T> weights;  // [bins, length]
  int64_t sampling;
  bool aligned;
};

}  // namespace oarlock::ops
