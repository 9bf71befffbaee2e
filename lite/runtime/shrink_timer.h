#pragma once

#include <algorithm>
#include <cstdint>

namespace oarlock::runtime {

// Decides when a session gives memory back unasked: once a stretch of runs have each needed at most
// half of what an earlier one did. Runs at one size never do, so they never allocate.
class ShrinkTimer {
 public:
  // Growing again costs a fraction of one large run, which is little beside this many small ones.
  static constexpr int kSmallRuns = 16;
  static constexpr int64_t kLeastHeldBytes = 8 << 20;

  // Call it once for each run, with any measure of the run's size and the bytes that the session
  // holds. After true, the caller must shrink.
  bool IsDue(int64_t size, int64_t held_bytes) {
    largest_ = std::max(largest_, size);
    const bool is_small = size < largest_ && size <= largest_ / 2 && held_bytes >= kLeastHeldBytes;
    small_runs_ = is_small ? small_runs_ + 1 : 0;
    if (small_runs_ < kSmallRuns) return false;
    *this = {};
    return true;
  }

 private:
  int64_t largest_ = 0;
  int small_runs_ = 0;
};

}  // namespace oarlock::runtime
