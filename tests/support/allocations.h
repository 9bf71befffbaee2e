// Counts, and on request fails, the calls to operator new in a test program.
#pragma once

#include <cstdint>

namespace oarlock::testing {

int64_t AllocationCount();
int64_t LiveAllocations();
// Lets `successes` more allocations through and fails the next, once. A negative number cancels it.
void FailAllocationAfter(int64_t successes);

}  // namespace oarlock::testing
