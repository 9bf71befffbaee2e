#pragma once

#include <array>

#include "lite/delegates/simd/layers/layer.h"
#include "lite/delegates/simd/layers/packing.h"

namespace oarlock::simd {

// The other way in which a dense layer can run a window of stride 1 and one group.
class WinogradConv {
 public:
  // If it is faster than the direct way, takes over `schedule`, with a `form` above 0.
  bool TrySchedule(runtime::KernelContext& op, const CacheBudgets& budgets, const Constant& filter,
                   Schedule& schedule) const;
  static void Compute(const Schedule& schedule, const float* bias, const Band& band);

 private:
  std::array<Packed, 4> points_;  // For 4, 6, 8 and 9 points along an axis.
  Packed has_outlier_;            // One number, which a cache keeps as it does weights.
};

}  // namespace oarlock::simd
