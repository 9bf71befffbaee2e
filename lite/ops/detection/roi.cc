// Pooling regions of a feature map to a fixed size.
#include <algorithm>
#include <cmath>
#include <utility>

#include "lite/ops/common/layout.h"
#include "lite/ops/detection/box.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// The pixels that one bin covers along one axis.
struct Bin {
  int64_t start;
  int64_t end;
};

struct Regions {
  explicit Regions(OpContext& context)
      : op(context),
        x(op.Input("X")),
        rois(op.Input("ROIs")),
        rows(SizeAttr(op, "pooled_height", 1, 1)),
        columns(SizeAttr(op, "pooled_width", 1, 1)),
        scale(op.Attr<float>("spatial_scale", 1)) {
    RequireRank(x, 4, "X");
    RequireBoxList(rois, "ROIs");
    height = CheckedSize(x.shape[2], 1, "the height of X");
    width = CheckedSize(x.shape[3], 1, "the width of X");
    channels = x.shape[1];
  }

  Tensor& Output() const {
    return op.Output("Out", x.dtype, {rois.shape[0], channels, rows, columns});
  }

  // Calls `prepare(box)` for each region, in the pixels of X, and then `reduce(plane, row, column)`
  // for each of its outputs.
  template <typename T, typename Prepare, typename Reduce>
  void Pool(T* out, Prepare prepare, Reduce reduce) const {
    const Tensor* counts = op.OptionalInput("RoisNum");
    const int64_t whole[] = {0, rois.shape[0]};
    const bool one_image = x.shape[0] == 1 && counts == nullptr && rois.lod.empty();
    const Sequences images =
        one_image ? Sequences(whole, whole[1], "ROIs") : BoxesByImage(op, rois, counts, "ROIs");
    Require(images.count() == x.shape[0], "X has {} images, but ROIs are given for {}", x.shape[0],
            images.count());
    for (int64_t image = 0; image < images.count(); ++image) {
      for (int64_t i = images.start(image); i < images.end(image); ++i) {
        const auto box = Box<T>::At(rois.data<T>(), i);
        const Box<T> scaled{box.x1 * scale, box.y1 * scale, box.x2 * scale, box.y2 * scale};
        for (const T value : {scaled.x1, scaled.y1, scaled.x2, scaled.y2}) {
          Require(std::abs(value) <= kFarthest, "a region reaches to {}", value);
        }
        prepare(scaled);
        for (int64_t c = 0; c < channels; ++c) {
          const int64_t first = image * x.shape[1] + c * (x.shape[1] / channels);
          const T* plane = x.data<T>() + first * height * width;
          for (int64_t row = 0; row < rows; ++row) {
            for (int64_t column = 0; column < columns; ++column)
              *out++ = reduce(plane, row, column);
          }
        }
      }
    }
  }

  // Bounds a region's coordinates, and with them the number of samples.
  static constexpr int kFarthest = 1 << 20;

  OpContext& op;
  const Tensor& x;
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

void RoiAlign(OpContext& op) {
  const Regions regions(op);
  Tensor& out = regions.Output();
  if (!MustFill(op, out)) return;
  VisitReal(out.dtype, [&]<typename T>() {
    AlignedAxis<T> down(op, regions.rows, regions.height);
    AlignedAxis<T> across(op, regions.columns, regions.width);
    const auto prepare = [&](const Box<T>& box) {
      down.Cover(box.y1, box.y2);
      across.Cover(box.x1, box.x2);
    };
    regions.Pool(out.data<T>(), prepare, [&](const T* plane, int64_t row, int64_t column) {
      T sum = 0;
      for (int64_t y = down.bins[row].start; y < down.bins[row].end; ++y) {
        for (int64_t x = across.bins[column].start; x < across.bins[column].end; ++x) {
          sum += down.weights[row * down.length + y] * across.weights[column * across.length + x] *
                 plane[y * across.length + x];
        }
      }
      return sum;
    });
  });
}

template <typename T>
void CoverWholePixels(T from, T to, int64_t length, std::span<Bin> bins) {
  const T size =
      std::max(std::round(to) - std::round(from) + 1, T{1}) / static_cast<T>(bins.size());
  const auto pixel = [&](T offset) {
    return std::clamp<int64_t>(static_cast<int64_t>(std::round(from) + offset), 0, length);
  };
  for (size_t i = 0; i < bins.size(); ++i) {
    bins[i] = {pixel(std::floor(static_cast<T>(i) * size)),
               pixel(std::ceil(static_cast<T>(i + 1) * size))};
  }
}

void RoiPool(OpContext& op) {
  const Regions regions(op);
  Tensor& out = regions.Output();
  if (!MustFill(op, out)) return;
  const std::span<Bin> down = op.Scratch<Bin>(regions.rows);
  const std::span<Bin> across = op.Scratch<Bin>(regions.columns);
  VisitReal(out.dtype, [&]<typename T>() {
    const auto prepare = [&](const Box<T>& box) {
      CoverWholePixels(box.y1, box.y2, regions.height, down);
      CoverWholePixels(box.x1, box.x2, regions.width, across);
    };
    regions.Pool(out.data<T>(), prepare, [&](const T* plane, int64_t row, int64_t column) {
      const bool empty =
          down[row].end <= down[row].start || across[column].end <= across[column].start;
      T most = empty ? 0 : std::numeric_limits<T>::lowest();
      for (int64_t y = down[row].start; y < down[row].end; ++y) {
        for (int64_t x = across[column].start; x < across[column].end; ++x) {
          most = std::max(most, plane[y * regions.width + x]);
        }
      }
      return most;
    });
  });
}

template <typename T>
void CoverScaledPixels(T from, T to, T scale, int64_t length, std::span<Bin> bins) {
  const T start = std::round(from) * scale;
  const T size =
      std::max((std::round(to) + 1) * scale - start, T(0.1)) / static_cast<T>(bins.size());
  const auto pixel = [&](T place) {
    return std::clamp<int64_t>(Convert<int64_t>(place), 0, length);
  };
  for (size_t i = 0; i < bins.size(); ++i) {
    bins[i] = {pixel(std::floor(static_cast<T>(i) * size + start)),
               pixel(std::ceil(static_cast<T>(i + 1) * size + start))};
  }
}

// Each bin is the mean over a plane of its own.
void PositionSensitivePool(OpContext& op) {
  Regions regions(op);
  regions.channels = SizeAttr(op, "output_channels", 1, 1);
  const int64_t planes = CheckedMul(regions.channels, regions.rows * regions.columns);
  Require(regions.x.shape[1] == planes, "X must have {} channels, one for each bin", planes);
  const float scale = std::exchange(regions.scale, 1);  // The corners are rounded first.
  Tensor& out = regions.Output();
  if (!MustFill(op, out)) return;
  const std::span<Bin> down = op.Scratch<Bin>(regions.rows);
  const std::span<Bin> across = op.Scratch<Bin>(regions.columns);
  VisitReal(out.dtype, [&]<typename T>() {
    const auto prepare = [&](const Box<T>& box) {
      CoverScaledPixels<T>(box.y1, box.y2, scale, regions.height, down);
      CoverScaledPixels<T>(box.x1, box.x2, scale, regions.width, across);
    };
    regions.Pool(out.data<T>(), prepare, [&](const T* plane, int64_t row, int64_t column) {
      plane += (row * regions.columns + column) * regions.height * regions.width;
      T sum = 0;
      T count = 0;
      for (int64_t y = down[row].start; y < down[row].end; ++y) {
        for (int64_t x = across[column].start; x < across[column].end; ++x, ++count) {
          sum += plane[y * regions.width + x];
        }
      }
      return count > 0 ? sum / count : 0;
    });
  });
}

}  // namespace

std::span<const OpDef> RoiOps() {
  static constexpr OpDef kOps[] = {
      {"psroi_pool", "X ROIs RoisNum; pooled_height pooled_width spatial_scale output_channels",
       "Out", PositionSensitivePool, OfRank<4>, PerElement},
      {"roi_align",
       "X ROIs RoisNum; pooled_height pooled_width spatial_scale sampling_ratio aligned", "Out",
       RoiAlign, OfRank<4>, PerElement},
      {"roi_pool", "X ROIs RoisNum; pooled_height pooled_width spatial_scale", "Out", RoiPool,
       OfRank<4>, PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
