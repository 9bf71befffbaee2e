#include "tools/benchmark/read_speed.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tools/benchmark/read_speed.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oarlock::benchmark::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Reads `streams` equal parts side by side, and leaves their sum in the first value so that the
// compiler must do the work.
void Read(float* values, size_t count, size_t streams) {
  const hn::ScalableTag<float> d;
  const size_t lanes = hn::Lanes(d);
  const size_t part = count / streams;
  auto even = hn::Zero(d);
  auto odd = hn::Zero(d);
  for (size_t index = 0; index + 2 * lanes <= part; index += 2 * lanes) {
    for (size_t stream = 0; stream < streams; ++stream) {
      even = hn::Add(even, hn::LoadU(d, values + stream * part + index));
      odd = hn::Add(odd, hn::LoadU(d, values + stream * part + index + lanes));
    }
  }
  values[0] = hn::GetLane(hn::SumOfLanes(d, hn::Add(even, odd)));
}

}  // namespace oarlock::benchmark::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::benchmark {

HWY_EXPORT(Read);

double MillisecondsToRead(size_t bytes) {
  constexpr int kTries = 5;
  std::vector<float> values(bytes / sizeof(float) + 1, 1.0F);
  double best = std::numeric_limits<double>::infinity();
  // Some processors' prefetchers need several streams to reach the memory's speed.
  for (const size_t streams : {1, 2, 4, 8}) {
    for (int attempt = 0; attempt < kTries; ++attempt) {
      const auto start = std::chrono::steady_clock::now();
      HWY_DYNAMIC_DISPATCH(Read)(values.data(), values.size(), streams);
      const std::chrono::duration<double, std::milli> time =
          std::chrono::steady_clock::now() - start;
      best = std::min(best, time.count());
    }
  }
  return best;
}

}  // namespace oarlock::benchmark
#endif
