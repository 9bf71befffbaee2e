#include "tools/benchmark/fma_peak.h"

#include <algorithm>
#include <chrono>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tools/benchmark/fma_peak.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oarlock::benchmark::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Returns the operations done. Twelve chains hide the latency of a multiply-add on two ports and
// still fit in 16 registers. `value` is read and written so that the compiler must do the work.
double MultiplyAdd(int steps, float* value) {
  const hn::ScalableTag<float> d;
  const auto k = hn::Set(d, *value);
  auto a0 = k, a1 = hn::Add(a0, k), a2 = hn::Add(a1, k), a3 = hn::Add(a2, k);
  auto b0 = hn::Add(a3, k), b1 = hn::Add(b0, k), b2 = hn::Add(b1, k), b3 = hn::Add(b2, k);
  auto c0 = hn::Add(b3, k), c1 = hn::Add(c0, k), c2 = hn::Add(c1, k), c3 = hn::Add(c2, k);
  for (int step = 0; step < steps; ++step) {
    a0 = hn::MulAdd(k, k, a0), a1 = hn::MulAdd(k, k, a1), a2 = hn::MulAdd(k, k, a2);
    a3 = hn::MulAdd(k, k, a3), b0 = hn::MulAdd(k, k, b0), b1 = hn::MulAdd(k, k, b1);
    b2 = hn::MulAdd(k, k, b2), b3 = hn::MulAdd(k, k, b3), c0 = hn::MulAdd(k, k, c0);
    c1 = hn::MulAdd(k, k, c1), c2 = hn::MulAdd(k, k, c2), c3 = hn::MulAdd(k, k, c3);
  }
  const auto a = hn::Add(hn::Add(a0, a1), hn::Add(a2, a3));
  const auto b = hn::Add(hn::Add(b0, b1), hn::Add(b2, b3));
  const auto c = hn::Add(hn::Add(c0, c1), hn::Add(c2, c3));
  *value = hn::GetLane(hn::Add(hn::Add(a, b), c));
  return 2.0 * 12 * static_cast<double>(hn::Lanes(d)) * steps;
}

}  // namespace oarlock::benchmark::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::benchmark {

HWY_EXPORT(MultiplyAdd);

double MeasureFmaPeak() {
  constexpr int kTries = 100;
  constexpr int kSteps = 500'000;  // About a millisecond, so that some tries are not interrupted.
  double best = 0;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    float value = 0.5F;
    const auto start = std::chrono::steady_clock::now();
    const double operations = HWY_DYNAMIC_DISPATCH(MultiplyAdd)(kSteps, &value);
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, operations / time.count());
  }
  return best;
}

}  // namespace oarlock::benchmark
#endif
