// A layer maps a channels-last image to another, a band of rows at a time. That lets a chain of
// them hand rows on while those are still in the cache.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

#include "lite/delegates/simd/cache_budgets.h"
#include "lite/delegates/simd/kernels/gemm.h"
#include "lite/delegates/simd/kernels/narrow.h"
#include "lite/delegates/simd/kernels/pixels.h"
#include "lite/delegates/simd/layers/work_split.h"
#include "lite/ops/common/window.h"
#include "lite/runtime/kernel.h"

namespace oarlock::simd {

struct NarrowPanels;

// The floats that a pixel takes in memory. Levels are bytes, and padded to whole floats.
inline int64_t PixelSize(int64_t channels, bool as_levels) {
  return as_levels ? (channels + 3) / 4 : channels;
}

// How a layer runs at one input shape. It lasts for one call of the kernel, unless it is reusable.
struct Schedule {
  bool gives_levels() const { return levels != nullptr && levels->quantizer; }
  int64_t out_pixel_size() const {
    return PixelSize(geometry.out_channels, gives_levels()) + out_gap;
  }
  int64_t residual_pixel_size() const {
    return PixelSize(geometry.out_channels, levels != nullptr && levels->residual_step != 0);
  }
  int64_t in_row_size() const {
    return geometry.w.in * (PixelSize(geometry.in_channels, reads_levels) + in_gap);
  }
  int64_t out_row_size() const { return geometry.w.out * out_pixel_size(); }

  ops::WindowGeometry geometry;
  std::string_view variant;  // For Settings::Report(); empty if the layer has only one.
  int form = 0;              // For Winograd's algorithm, the points along an axis.
  int64_t row_step = 1;      // Bands start at its multiples, and end there or at the last row.
  int64_t band = 1;          // The most rows in a band; a multiple of row_step.
  int64_t product_rows = 0;  // The most pixels or tiles in one matrix product.
  int64_t scratch = 0;       // Floats that a band needs.
  int64_t cost = 1;          // Roughly, multiplications for each output element.
  bool has_stripes = false;  // Compute() heeds Band::columns.
  ChannelSplit split = ChannelSplit::kNone;
  int64_t repeated_cost = 0;  // For each output pixel, what every share of the channels pays.
  int64_t weight_count = 0;   // If it is not the layer's own.
  // Unused floats after each pixel. The chain sets them, between a layer that can leave gaps and
  // one that wants them.
  bool can_leave_gaps = false;
  int64_t in_gap = 0;
  int64_t out_gap = 0;
  bool reads_levels = false;
  bool is_paired = false;   // Its last panel of weights is; see gemm.h.
  int64_t cached_rows = 0;  // For a depthwise layer, how many input rows stay in L2.
  // Null if the results and the residual are floats. The chain sets it for a layer that can store
  // levels.
  const LevelStore* levels = nullptr;
  // Set only when computing.
  const NarrowPanels* panels = nullptr;
  const float* weights = nullptr;
  const float* gate = nullptr;  // A factor for each image and input channel.
  const void* table = nullptr;
  // It points at no tensor and no scratch memory, so it serves every run at this shape.
  bool is_reusable = false;
};

struct Band {
  int64_t image;  // In the batch.
  Image in;
  RowRange rows;
  RowRange columns;  // All of them, unless the schedule has stripes.
  Sink sink;         // At column 0 of the first of `rows`, which are contiguous.
  float* scratch;
  std::span<PrefetchRange> prefetch;
  // The share of the channels to compute; see Schedule::split.
  int64_t part = 0;
  int64_t parts = 1;
};

// Calls visit(row, x, count) for each run of the band's pixels that is contiguous in an image of
// that `width`. `row` counts from the band's first.
template <typename Visit>
void ForEachRun(const Band& band, int64_t width, const Visit& visit) {
  if (band.columns.size() == width) return visit(0, 0, band.rows.size() * width);
  for (int64_t row = 0; row < band.rows.size(); ++row) {
    visit(row, band.columns.begin, band.columns.size());
  }
}

class Layer {
 public:
  virtual ~Layer() = default;

  virtual std::string_view name() const = 0;
  virtual int64_t weight_count() const { return 0; }  // As floats.
  // Roughly, its output's size over its input's, unless its post-ops make levels of it.
  virtual double growth() const { return 1; }
  // If so, the mean pixel of its output is its output for the mean pixel of its input.
  virtual bool IsLinearByPixel() const { return false; }
  // For a linear layer that reads levels: the layer that turns its input into floats, and one that
  // computes the same from those. Both are null for any other layer.
  virtual std::array<std::shared_ptr<const Layer>, 2> OnFloats() const { return {}; }
  // If so, it reads many pixels at once that would otherwise fall into the same few cache sets.
  virtual bool WantsGaps() const { return false; }
  // If so, its post-ops may end in a quantiser, and its residual may be levels.
  virtual bool CanStoreLevels() const { return false; }

  // Checks the channels-first `input` shape.
  virtual Schedule ScheduleFor(runtime::KernelContext& op, const CacheBudgets& budgets,
                               const Shape& input) const = 0;

  // The input rows that `rows` need. Both ends only move forward as `rows` does.
  virtual RowRange InputRows(const Schedule& schedule, RowRange rows) const {
    return InputsAlong(schedule.geometry.h, rows);
  }
  // The same along either axis, for a layer that has stripes.
  virtual RowRange InputsAlong(const ops::WindowAxis& axis, RowRange outputs) const {
    return {std::clamp<int64_t>(axis.Source(outputs.begin, 0), 0, axis.in),
            std::clamp<int64_t>(axis.Source(outputs.end - 1, axis.kernel - 1) + 1, 0, axis.in)};
  }

  // Any thread calls it, and it must not throw. A row's results must not depend on its band.
  virtual void Compute(const Schedule& schedule, const Band& band) const = 0;
};

// The schedule of a layer whose output has the shape `nchw`, row for row.
inline Schedule ScheduleRowForRow(const Shape& nchw) {
  Schedule schedule{{.batch = nchw[0], .in_channels = nchw[1], .out_channels = nchw[1]}};
  schedule.geometry.h = {.in = nchw[2], .out = nchw[2]};
  schedule.geometry.w = {.in = nchw[3], .out = nchw[3]};
  // Enough elements to hide the cost of a call.
  schedule.band = 1 + 2048 / std::max<int64_t>(schedule.out_row_size(), 1);
  return schedule;
}

}  // namespace oarlock::simd
