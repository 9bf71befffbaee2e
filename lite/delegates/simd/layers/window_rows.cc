#include "lite/delegates/simd/layers/window_rows.h"

namespace oarlock::simd {

void ScheduleWindows(const CacheBudgets& budgets, int64_t in_pixel, int64_t weights,
                     Schedule& schedule) {
  const ops::WindowGeometry& g = schedule.geometry;
  // Weights that do not fit L2 come anew for each product, so then only the inputs must stay there.
  const int64_t fitting =
      weights > budgets.product_left()
          ? budgets.product_left() / (in_pixel * std::min(g.h.stride * g.w.stride, g.taps()))
          : budgets.product_pixels() / (in_pixel + g.out_channels);
  // The lower bound uses each weight that is fetched often enough to hide the wait for the next.
  schedule.product_rows =
      std::clamp(fitting / kGemmRowStep * kGemmRowStep, 3 * kGemmRowStep, WindowRows::kMostPixels);
  schedule.band =
      CeilDiv(g.h.out, CeilDiv(g.h.out, std::max<int64_t>(schedule.product_rows / g.w.out, 1)));
}

WindowRows::WindowRows(const Schedule& schedule, int64_t pixel_size, bool converts)
    : schedule_(schedule), pixel_size_(pixel_size) {
  const ops::WindowGeometry& g = schedule.geometry;
  is_copied_ = converts || g.taps() > 1 || g.h.pad_begin > 0 || g.w.pad_begin > 0 ||
               g.h.Source(g.h.out - 1, 0) >= g.h.in || g.w.Source(g.w.out - 1, 0) >= g.w.in;
  // A wide stride or dilation skips rows, so each window then gets its own.
  shares_rows_ = (schedule.band - 1) * g.h.stride + g.h.extent() <= schedule.band * g.h.kernel;
  per_row_ = shares_rows_ ? g.h.stride : g.h.kernel;
  per_tap_ = shares_rows_ ? g.h.dilation : 1;
  width_ = (g.w.out - 1) * g.w.stride + g.w.extent();
  row_size_ = CheckedMul(width_, pixel_size);
}

const int64_t* WindowRows::Runs(runtime::KernelContext& op, int64_t runs_across) const {
  const ops::WindowGeometry& g = schedule_.geometry;
  static constexpr int64_t kOnlyRun = 0;
  if (g.h.kernel * runs_across == 1) return &kOnlyRun;
  const std::span<int64_t> runs = op.Scratch<int64_t>(g.h.kernel * runs_across);
  for (int64_t i = 0; i < std::ssize(runs); ++i) {
    runs[i] = i / runs_across * per_tap_ * row_size_ + i % runs_across * g.w.dilation * pixel_size_;
  }
  return runs.data();
}

}  // namespace oarlock::simd
