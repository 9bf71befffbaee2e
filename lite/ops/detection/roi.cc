// Pooling regions of a feature map to a fixed size.
#include "lite/ops/detection/roi.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// Calls `prepare(box)` for each region, in the pixels of X, and then `reduce(plane, row, column)`
// for each of its outputs.
template <typename T, typename Prepare, typename Reduce>
void Pool(const Regions& regions, T* out, Prepare prepare, Reduce reduce) {
  const Tensor& x = regions.op.Input("X");
  regions.ForEach<T>([&](int64_t image, const Box<T>& box) {
    prepare(box);
    for (int64_t c = 0; c < regions.channels; ++c) {
      const int64_t first = image * x.shape[1] + c * (x.shape[1] / regions.channels);
      const T* plane = x.data<T>() + first * regions.height * regions.width;
      for (int64_t row = 0; row < regions.rows; ++row) {
        for (int64_t column = 0; column < regions.columns; ++column)
          *out++ = reduce(plane, row, column);
      }
    }
  });
}

Tensor& Output(const Regions& regions) {
  return regions.op.Output("Out", regions.op.Input("X").dtype, regions.OutputShape());
}

void RoiAlign(OpContext& op) {
  const Regions regions(op, op.Input("X").shape);
  Tensor& out = Output(regions);
  if (!MustFill(op, out)) return;
  VisitReal(out.dtype, [&]<typename T>() {
    AlignedAxis<T> down(op, regions.rows, regions.height);
    AlignedAxis<T> across(op, regions.columns, regions.width);
    const auto prepare = [&](const Box<T>& box) {
      down.Cover(box.y1, box.y2);
      across.Cover(box.x1, box.x2);
    };
    Pool(regions, out.data<T>(), prepare, [&](const T* plane, int64_t row, int64_t column) {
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
  const Regions regions(op, op.Input("X").shape);
  Tensor& out = Output(regions);
  if (!MustFill(op, out)) return;
  const std::span<Bin> down = op.Scratch<Bin>(regions.rows);
  const std::span<Bin> across = op.Scratch<Bin>(regions.columns);
  VisitReal(out.dtype, [&]<typename T>() {
    const auto prepare = [&](const Box<T>& box) {
      CoverWholePixels(box.y1, box.y2, regions.height, down);
      CoverWholePixels(box.x1, box.x2, regions.width, across);
    };
    Pool(regions, out.data<T>(), prepare, [&](const T* plane, int64_t row, int64_t column) {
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
  Regions regions(op, op.Input("X").shape);
  regions.channels = SizeAttr(op, "output_channels", 1, 1);
  const int64_t planes = CheckedMul(regions.channels, regions.rows * regions.columns);
  Require(regions.x[1] == planes, "X must have {} channels, one for each bin", planes);
  const float scale = std::exchange(regions.scale, 1);  // The corners are rounded first.
  Tensor& out = Output(regions);
  if (!MustFill(op, out)) return;
  const std::span<Bin> down = op.Scratch<Bin>(regions.rows);
  const std::span<Bin> across = op.Scratch<Bin>(regions.columns);
  VisitReal(out.dtype, [&]<typename T>() {
    const auto prepare = [&](const Box<T>& box) {
      CoverScaledPixels<T>(box.y1, box.y2, scale, regions.height, down);
      CoverScaledPixels<T>(box.x1, box.x2, scale, regions.width, across);
    };
    Pool(regions, out.data<T>(), prepare, [&](const T* plane, int64_t row, int64_t column) {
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
