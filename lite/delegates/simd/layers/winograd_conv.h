#pragma once

#include <array>

#include "lite/delegates/simd/layers/layer.h"
#include "lite/delegates/simd/layers/packing.h"

namespace oarlock::simd {

// The other way in which a dense layer can run a 3x3 window of stride 1 and one group.
class WinogradConv {
 public:
  // If it is faster than the direct way, takes over `schedule`, with a row_step above 1.
  bool TrySchedule(runtime::KernelContext& op, const CacheBudgets& budgets, const Constant& filter,
                   Schedule& schedule) const;
  static void Compute(const Schedule& schedule, const float* bias, const Band& band);

 private:
  std::array<Packed, 2> points_;  // For tiles of 2 and of 4.
};

}  // namespace oarlock::simd
