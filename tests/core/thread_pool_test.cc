#include "lite/core/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <deque>
#include <latch>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "model_parser/platform/threads.h"
#include "tests/support/catch.h"

namespace oarlock {
namespace {

using Threads = std::set<std::thread::id>;

// Whether each task ran once, and no two at a time with one thread number.
bool RunsEachOnce(ThreadPool& pool, int count) {
  std::vector<int> calls(count);
  std::vector<std::atomic<int>> inside(pool.size());
  pool.For(count, [&](int64_t index, int thread) {
    calls[index] += ++inside.at(thread);
    if (index % 7 == 0) std::this_thread::yield();
    --inside[thread];
  });
  return std::ranges::count(calls, 1) == count;
}

// The threads of a job whose tasks all wait until `expected` threads have come.
Threads ThreadsOfJob(ThreadPool& pool, int expected) {
  std::mutex mutex;
  Threads seen;
  const auto add_and_count = [&] {
    const std::scoped_lock lock(mutex);
    seen.insert(std::this_thread::get_id());
    return std::ssize(seen);
  };
  pool.For(pool.size(), [&](int64_t /*index*/, int /*thread*/) {
    while (add_and_count() < expected) std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));  // For any that should not come.
  });
  return seen;
}

// A pool of this size fills the cores.
int AllCores() { return std::max(platform::AllowedCores(), 7); }

TEST_CASE("the pool runs each task once") {
  ThreadPool pool(GENERATE(1, 2, 5));
  for (int count = 0; count < 200; ++count) REQUIRE(RunsEachOnce(pool, count));
  CHECK_ERROR(ThreadPool(0), kInvalidInput, "num_threads");
}

TEST_CASE("a job keeps to the threads that it asks for") {
  ThreadPool pool(5);
  for (const int threads : {1, 2, 4, 9}) {
    std::atomic<int> outside = 0;
    std::atomic<int> done = 0;
    pool.ForStretches(40, threads, [&](Stretch& stretch) {
      do {
        outside += stretch.thread() >= std::min(threads, 5) || stretch.index() >= stretch.end();
        ++done;
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      } while (stretch.Advance());
    });
    CHECK(outside == 0);
    CHECK(done == 40);
  }
}

TEST_CASE("a fast thread takes the end of a slow one's part") {
  ThreadPool pool(2);
  std::array<int, 16> owners{};
  std::atomic<bool> has_started = false;
  std::atomic<int> done = 0;
  pool.For(16, [&](int64_t index, int thread) {
    if (index == 8) has_started = true;
    while (!has_started || (index == 8 && done < 15)) std::this_thread::yield();
    owners[index] = thread;
    ++done;
  });
  CHECK(owners == std::array{0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0});
}

TEST_CASE("pools that take turns use the same workers") {
  ThreadPool first(3);
  ThreadPool second(3);
  const Threads threads = ThreadsOfJob(first, 3);
  CHECK(ThreadsOfJob(second, 3) == threads);
  CHECK(ThreadsOfJob(first, 3) == threads);
}

TEST_CASE("pools that run at once divide the cores") {
  const int cores = AllCores();
  ThreadPool pool(cores);
  CHECK(std::ssize(ThreadsOfJob(pool, cores)) == cores);

  ThreadPool lone(1);
  std::optional<ThreadPool::Running> running(lone);
  CHECK(std::ssize(ThreadsOfJob(pool, cores - 1)) == cores - 1);

  ThreadPool rival(cores);
  running.emplace(rival);
  const ThreadPool::Running also(pool);
  Threads both = ThreadsOfJob(pool, (cores + 1) / 2);
  CHECK(std::ssize(both) == (cores + 1) / 2);
  both.merge(ThreadsOfJob(rival, cores / 2));
  CHECK(std::ssize(both) == cores - 1);  // Here one thread is the caller of both.

  running.reset();
  CHECK(std::ssize(ThreadsOfJob(pool, cores)) == cores);
}

TEST_CASE("with a caller on every core, each works alone") {
  ThreadPool pool(AllCores());
  std::deque<ThreadPool> others;
  std::deque<ThreadPool::Running> running;
  for (int i = 0; i < AllCores() + 3; ++i) running.emplace_back(others.emplace_back(1));
  CHECK(ThreadsOfJob(pool, 1) == Threads{std::this_thread::get_id()});
}

TEST_CASE("pools may come, run and go on many threads at once") {
  const ThreadPool large(12);  // So that there are spare workers to pass around.
  constexpr int kCallers = 5;
  std::atomic<int> failures = 0;
  std::latch start(kCallers);
  std::vector<std::jthread> callers;
  callers.reserve(kCallers);
  for (int caller = 0; caller < kCallers; ++caller) {
    callers.emplace_back([&, caller] {
      start.arrive_and_wait();
      for (int turn = 0; turn < 20; ++turn) {
        ThreadPool pool(1 + (caller + turn) % 6);
        for (int run = 0; run < 4; ++run) {
          const ThreadPool::Running running(pool);
          for (int count = 2; count < 30; count += 5) failures += RunsEachOnce(pool, count) ? 0 : 1;
        }
      }
    });
  }
  callers.clear();
  CHECK(failures == 0);
}

TEST_CASE("the tally counts the jobs that were cut up") {
  ThreadPool pool(2);
  ThreadPool::Tally tally;
  for (const int count : {0, 1, 2, 9}) {
    const ThreadPool::Counting counting(pool, tally);
    RunsEachOnce(pool, count);
  }
  RunsEachOnce(pool, 9);
  CHECK(tally.jobs == 2);
  CHECK(tally.time.count() > 0);
}

}  // namespace
}  // namespace oarlock
