#include "lite/core/thread_pool.h"

#include <algorithm>
#include <atomic>

#include "tests/support/catch.h"

namespace oarlock {
namespace {

TEST_CASE("the pool runs each task once") {
  ThreadPool pool(GENERATE(1, 2, 5));
  for (int count = 0; count < 200; ++count) {
    std::vector<std::atomic<int>> calls(count);
    pool.For(count,
             [&](int64_t index, int thread) { calls[index] += thread < pool.size() ? 1 : 2; });
    REQUIRE(std::count(calls.begin(), calls.end(), 1) == count);
  }
  CHECK_ERROR(ThreadPool(0), kInvalidInput, "num_threads");
}

}  // namespace
}  // namespace oarlock
