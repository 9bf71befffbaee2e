// Laying out weights for the vector kernels.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>

#include "lite/core/buffer.h"
#include "lite/core/constant.h"
#include "lite/delegates/simd/kernels/gemm.h"
#include "lite/delegates/simd/kernels/thin_products.h"
#include "lite/runtime/kernel.h"
#include "model_parser/platform/fork.h"

namespace oarlock::simd {

inline int64_t CeilDiv(int64_t value, int64_t step) { return (value + step - 1) / step; }
inline int64_t RoundUp(int64_t value, int64_t step) { return CeilDiv(value, step) * step; }
// Rounds up to whole vectors.
int64_t Padded(int64_t count);

// Floats that are made when a run first needs them, and that sessions then share.
class Packed {
 public:
  // `fill(float*)` writes `count` floats. If it throws, the next call tries again.
  template <typename Fill>
  const float* Get(runtime::KernelContext& op, int64_t count, const Fill& fill) const {
    if (!ready_.load(std::memory_order_acquire)) {
      const platform::ForkGuard guard;
      const std::scoped_lock lock(mutex_);
      if (!ready_) {
        floats_ =
            std::static_pointer_cast<float>(op.AllocateWeights(CheckedMul(count, sizeof(float))));
        fill(floats_.get());
        ready_ = true;
      }
    }
    return floats_.get();
  }

 private:
  mutable std::mutex mutex_;
  mutable std::atomic<bool> ready_{false};
  mutable std::shared_ptr<float> floats_;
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
// Writes all of them for a constant, or for its transposition. It reads a weight from its file a
// strip at a time, so that no second copy of it is ever whole.
void PackWeights(const Constant& matrix, bool transposed, float* packed);

// Packs each group of a convolution's filter as a matrix whose rows are [taps, channels].
void PackFilters(const Constant& filter, int64_t groups, float* packed);

// Packs `columns` filters of [channels, taps] as one panel whose rows are [taps, channels].
// `scratch` is as large as the panel.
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
