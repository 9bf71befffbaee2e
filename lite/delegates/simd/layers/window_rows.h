// What the direct convolutions share: a matrix product whose rows are the windows of a band, read
// where they lie. Sizes count words of 32 bits.
#pragma once

#include <array>
#include <cstring>

#include "lite/delegates/simd/layers/layer.h"
#include "lite/delegates/simd/layers/packing.h"

namespace oarlock::simd {

// Sets the band and the pixels in one product, for pixels and weights of these sizes.
void ScheduleWindows(const CacheBudgets& budgets, int64_t in_pixel, int64_t weights,
                     Schedule& schedule);

// If windows reach outside the image, or its elements must be converted, a band's input rows are
// copied to scratch memory with their padding. Tap t of output row r then reads the copy's row
// r * per_row + t * per_tap.
class WindowRows {
 public:
  static constexpr int64_t kMostPixels = 10 * kGemmRowStep;

  WindowRows(const Schedule& schedule, int64_t pixel_size, bool converts);

  int64_t scratch() const { return is_copied_ ? CheckedMul(Count(schedule_.band), row_size_) : 0; }

  // For each output pixel, in multiplications.
  int64_t copy_cost() const {
    return is_copied_ ? 4 * per_row_ * schedule_.geometry.w.stride * pixel_size_ : 0;
  }

  // The offsets of a window's runs, of which each row has `runs_across`. They last for this call of
  // the kernel, or for good if there is only one.
  const int64_t* Runs(runtime::KernelContext& op, int64_t runs_across) const;

  // `copy(from, pixels, to)` may write a vector too many. For a stripe it must keep a pixel's size.
  template <typename Copy>
  void Fill(const Band& band, float padding, const Copy& copy) const {
    const ops::WindowGeometry& g = schedule_.geometry;
    // These are columns of the copy.
    const int64_t begin = band.columns.begin * g.w.stride;
    const int64_t end = (band.columns.end - 1) * g.w.stride + g.w.extent();
    const int64_t first = std::clamp(g.w.pad_begin, begin, end);
    const int64_t inside = std::clamp(g.w.pad_begin + g.w.in, first, end) - first;
    for (int64_t i = 0; is_copied_ && i < Count(band.rows.size()); ++i) {
      const int64_t y = shares_rows_ ? g.h.Source(band.rows.begin, 0) + i
                                     : g.h.Source(band.rows.begin + i / per_row_, i % per_row_);
      float* row = band.scratch + i * row_size_;
      float* rest = row + begin * pixel_size_;
      if (y >= 0 && y < g.h.in && inside > 0) {
        rest = std::fill_n(rest, (first - begin) * pixel_size_, padding);
        copy(band.in.Row(y) + (first - g.w.pad_begin) * pixel_size_, inside, rest);
        rest += inside * pixel_size_;
      }
      std::fill(rest, row + end * pixel_size_, padding);
    }
  }

  // Calls multiply(first, windows) for the band's pixels, some at a time.
  template <typename Multiply>
  void ForEachProduct(const Band& band, const Multiply& multiply) const {
    ForEachRun(band, schedule_.geometry.w.out, [&](int64_t y, int64_t x, int64_t total) {
      ForProductsOfRun(band, y, x, total, multiply);
    });
  }

 private:
  static constexpr int64_t kPointersAtOnce = 8;

  template <typename Multiply>
  void ForProductsOfRun(const Band& band, int64_t y, int64_t x, int64_t total,
                        const Multiply& multiply) const {
    const ops::WindowGeometry& g = schedule_.geometry;
    const int64_t start = y * g.w.out + x;
    const int64_t step =
        RoundUp(CeilDiv(total, CeilDiv(total, schedule_.product_rows)), kGemmRowStep / 2);
    const int64_t pixel_step = g.w.stride * pixel_size_;
    std::array<const float*, kMostPixels + kPointersAtOnce> windows;
    for (int64_t first = 0; first < total; first += step) {
      const int64_t count = std::min(step, total - first);
      for (int64_t i = 0; i < count;) {
        const float* row = is_copied_ ? band.scratch + y * per_row_ * row_size_
                                      : band.in.Row((band.rows.begin + y) * g.h.stride);
        const int64_t size = std::min(g.w.out - x, count - i);
        FillPointers(row + x * pixel_step, pixel_step, size, &windows[i]);
        i += size;
        x += size;
        if (x == g.w.out) x = 0, ++y;
      }
      multiply(start + first, std::span(windows).first(count));
    }
  }

  // In groups of a fixed size, which compilers vectorise. A narrow first layer spends little more
  // on a pixel's arithmetic than on its pointer.
  static void FillPointers(const float* first, int64_t step, int64_t count, const float** out) {
    std::array<uintptr_t, kPointersAtOnce> group;
    for (int64_t k = 0; k < kPointersAtOnce; ++k)
      group[k] = reinterpret_cast<uintptr_t>(first) + k * step * sizeof(float);
    for (int64_t i = 0; i < count; i += kPointersAtOnce) {
      std::memcpy(static_cast<void*>(out + i), group.data(), sizeof(group));
      for (uintptr_t& address : group) address += kPointersAtOnce * step * sizeof(float);
    }
  }

  int64_t Count(int64_t rows) const {
    return (rows - 1) * per_row_ + (schedule_.geometry.h.kernel - 1) * per_tap_ + 1;
  }

  const Schedule& schedule_;
  int64_t pixel_size_;
  bool is_copied_;
  bool shares_rows_;
  int64_t per_row_;
  int64_t per_tap_;
  int64_t width_;
  int64_t row_size_;
};

}  // namespace oarlock::simd
