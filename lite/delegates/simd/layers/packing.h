// Laying out weights for the vector kernels.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <span>

#include "lite/core/buffer.h"
#include "lite/core/constant.h"
#include "lite/core/weight_cache.h"
#include "lite/delegates/simd/kernels/gemm.h"
#include "lite/delegates/simd/kernels/thin_products.h"
#include "lite/runtime/kernel.h"

namespace oarlock::simd {

inline int64_t CeilDiv(int64_t value, int64_t step) { return (value + step - 1) / step; }
inline int64_t RoundUp(int64_t value, int64_t step) { return CeilDiv(value, step) * step; }
// Rounds up to whole vectors.
int64_t Padded(int64_t count);

// Floats that are made when a run first needs them, and that sessions then share. One that is
// constructed during lowering is kept in the plan's cache, if that has one.
class Packed {
 public:
  // `fill(float*)` writes `count` floats and has no other effect, since a cache may spare the call.
  // If it throws, the next call tries again.
  template <typename Fill>
  const float* Get(runtime::KernelContext& op, int64_t count, const Fill& fill) const {
    if (!ready_.load(std::memory_order_acquire)) Make(op, count, std::cref(fill));
    return static_cast<const float*>(floats_.get());
  }

 private:
  void Make(runtime::KernelContext& op, int64_t count,
            const std::function<void(float*)>& fill) const;

  WeightCache::Slot slot_ = WeightCache::NewSlot();
  mutable std::mutex mutex_;
  mutable std::atomic<bool> ready_{false};
  mutable std::shared_ptr<const void> floats_;
};

// The elements of a float32 constant, in memory that only the caller keeps.
Buffer ReadFloats(const Constant& constant);

// A constant's elements in `groups` equal parts, each padded with zeros to whole vectors; all zeros
// if `constant` is null.
std::vector<float> PaddedParts(const Constant* constant, int64_t groups, int64_t part_size);

// The panels in part `part` of `parts` nearly equal ones, as the columns [first, last).
struct Columns {
  int64_t first;
  int64_t last;
};
Columns ShareOfColumns(int64_t columns, int64_t part, int64_t parts);

// Writes a matrix as one panel of `width` columns.
void PackPanel(const Matrix& matrix, int64_t width, float* panel);
// Writes a share of the rows * Padded(columns) floats that gemm.h describes.
void PackMatrix(const Matrix& matrix, Columns share, float* packed);
// Writes all of them for a constant, or for its transposition.
void PackWeights(ThreadPool& pool, const Constant& matrix, bool transposed, float* packed);

// Packs each group of a convolution's filter as a matrix whose rows are [taps, channels].
void PackFilters(ThreadPool& pool, const Constant& filter, int64_t groups, float* packed);

// For each vector of a filter's output channels: the padded `bias`, and then each tap.
void PackByVector(const Constant& filter, std::span<const float> bias, float* packed);

// Interleaves two rows of at most 48 floats. `out` may overlap them.
void PairRows(const float* first, const float* second, int64_t length, float* out);
// Rewrites the last panel of a packed matrix as gemm.h describes.
void PairLastPanel(int64_t depth, int64_t columns, float* packed);

// The filters that make one panel, as they are stored.
struct FilterPanel {
  const float* filters;
  int64_t group;
  int64_t column;  // In the group.
  int64_t width;
  int64_t used;
  Buffer& scratch;  // The thread's own.
};
// Visits them in no order, on the pool's threads.
void ForEachFilterPanel(ThreadPool& pool, const Constant& filter, int64_t groups,
                        const std::function<void(const FilterPanel&)>& visit);

// Packs `columns` filters of [channels, taps] as one panel whose rows are [taps, channels].
// `scratch` is as large as the panel, unless there is one tap.
void PackFilterPanel(const float* filters, int64_t channels, int64_t taps, int64_t columns,
                     float* scratch, float* panel);

// Calls visit(column, width, used) for each panel: `used` of its `width` columns are real.
template <typename Visit>
void ForEachPanel(int64_t columns, const Visit& visit) {
  const int lanes = VectorLanes();
  for (int64_t column = 0; column < columns; column += PanelWidth(columns - column, lanes)) {
    const int64_t width = PanelWidth(columns - column, lanes);
    visit(column, width, std::min(width, columns - column));
  }
}

}  // namespace oarlock::simd
