#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace oarlock::ops {

// The softmax, or its logarithm, of `length` elements that lie `step` apart. `from` may be `to`.
template <bool kLog, typename T>
void SoftmaxRow(const T* from, int64_t length, int64_t step, T* to) {
  // Paddle raises what lies further below the maximum to this.
  constexpr T kFloor = -64;
  const int64_t end = length * step;
  T most = from[0];
  for (int64_t i = 0; i < end; i += step) most = std::max(most, from[i]);
  double sum = 0;
  for (int64_t i = 0; i < end; i += step) {
    const T shifted = std::max(from[i] - most, kFloor);
    const T power = std::exp(shifted);
    sum += power;
    to[i] = kLog ? shifted : power;
  }
  const auto total = static_cast<T>(kLog ? std::log(sum) : sum);
  for (int64_t i = 0; i < end; i += step) to[i] = kLog ? to[i] - total : to[i] / total;
}

}  // namespace oarlock::ops
