// Counts, and on request fails, the calls to operator new in a test program.
#pragma once

#include <cstdint>
#include <new>

namespace oarlock::testing {

int64_t AllocationCount();
int64_t LiveAllocations();
// Lets `successes` more allocations through and fails the next, once. A negative number cancels it.
void FailAllocationAfter(int64_t successes);

// Calls `work` with its first allocation failing, then its second, and so on until it gets through.
// `after_failure` is called each time that it throws. Returns how often that was.
template <typename Work, typename After>
int64_t FailEachAllocation(const Work& work, const After& after_failure) {
  int64_t failures = 0;
  for (int64_t successes = 0;; ++successes) {
    const int64_t before = AllocationCount();
    bool failed = false;
    FailAllocationAfter(successes);
    try {
      work();
    } catch (const std::bad_alloc&) {
      failed = true;
    } catch (...) {
      FailAllocationAfter(-1);
      throw;
    }
    FailAllocationAfter(-1);
    if (failed) {
      ++failures;
      after_failure();
    } else if (AllocationCount() - before <= successes) {
      return failures;
    }
  }
}

}  // namespace oarlock::testing
