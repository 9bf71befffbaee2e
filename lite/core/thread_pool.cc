#include "lite/core/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "lite/core/cancellation.h"
#include "model_parser/base/fail.h"
#include "model_parser/platform/denormals.h"
#include "model_parser/platform/fork.h"
#include "model_parser/platform/threads.h"

namespace oarlock {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr int kMaxThreads = 1024;

// About what it costs to wake a sleeper, so this much spinning pays even on a busy machine.
constexpr Clock::duration kBriefSpin = 10us;
// A worker's wait for the next job. It is longer than the serial gaps inside a run.
constexpr Clock::duration kWorkerSpin = 300us;
// The caller's wait for the last tasks. After this long, the time to wake it no longer matters.
constexpr Clock::duration kCallerSpin = 2ms;

// A worker that loses its core for this long has lost it to another program, and not to an
// interrupt. The pool then sleeps between jobs, for some times as long as the loss.
constexpr Clock::duration kLeastPreemption = 500us;
constexpr int kBusyTimeFactor = 16;
constexpr Clock::duration kLongestBusyTime = 100ms;

void Relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Spins until `done()`, and gives up after `limit`.
template <typename Predicate>
bool SpinUntil(Predicate done, Clock::duration limit) {
  if (done()) return true;
  const auto deadline = Clock::now() + limit;
  do {
    for (int i = 0; i < 32; ++i) {
      if (done()) return true;
      Relax();
    }
  } while (Clock::now() < deadline);
  return false;
}

}  // namespace

struct ThreadPool::Workers {
  struct alignas(64) Stretch {
    std::atomic<int64_t> next{0};
    int64_t end = 0;
  };

  explicit Workers(int size) : stretches(size) {}

  ~Workers() {
    stopping = true;
    Announce();
    for (std::thread& thread : threads) thread.join();
  }

  static std::unique_ptr<Workers> Start(int size) {
    auto workers = std::make_unique<Workers>(size);
    try {
      platform::WithSignalsBlocked([&] {
        for (int thread = 1; thread < size; ++thread) {
          workers->threads.emplace_back([self = workers.get(), thread] { self->Serve(thread); });
        }
      });
    } catch (const std::system_error& error) {
      Fail(ErrorCode::kLimit, "cannot start {} threads: {}", size, error.what());
    }
    return workers;
  }

  // In the child of a fork the threads are gone. They cannot be joined, and the lock and condition
  // variables that they were using can be neither used nor destroyed.
  bool AreLost() const { return generation != platform::ForkGeneration(); }

  void Announce() {
    ++epoch;
    if (sleepers > 0) {
      const std::scoped_lock lock(mutex);
      wake.notify_all();
    }
  }

  // Works through the thread's own stretch and then helps with the others'.
  void Drain(int thread) {
    for (size_t i = 0; i < stretches.size(); ++i) {
      Stretch& stretch = stretches[(thread + i) % stretches.size()];
      while (stretch.next.load(std::memory_order_relaxed) < stretch.end) {
        const int64_t index = stretch.next.fetch_add(1, std::memory_order_relaxed);
        if (index < stretch.end) call(task, index, thread);
      }
    }
  }

  bool IsMachineBusy() const { return Clock::now() < busy_until.load(std::memory_order_relaxed); }

  // Spins for as long as nothing else wants the core, which it learns by offering it.
  template <typename Predicate>
  bool SpinForJob(Predicate announced) {
    if (SpinUntil(announced, kBriefSpin)) return true;
    if (IsMachineBusy()) return false;
    const Clock::time_point deadline = Clock::now() + kWorkerSpin;
    for (Clock::time_point before = Clock::now(); before < deadline; before = Clock::now()) {
      std::this_thread::yield();
      const Clock::duration lost = Clock::now() - before;
      if (lost > kLeastPreemption) {
        busy_until = before + lost + std::min(kBusyTimeFactor * lost, kLongestBusyTime);
      }
      if (SpinUntil(announced, kBriefSpin)) return true;
    }
    return false;
  }

  void Serve(int thread) {
    const platform::FlushingDenormals flushing;
    uint64_t seen = 0;
    while (!stopping) {
      const auto announced = [&] { return epoch != seen; };
      if (!SpinForJob(announced)) {
        std::unique_lock lock(mutex);
        ++sleepers;
        wake.wait(lock, announced);
        --sleepers;
      }
      seen = epoch;
      ++inside;
      if (open) {
        const Cancellation::Scope scope(cancellation);
        Drain(thread);
      }
      if (--inside == 0 && caller_sleeps) {
        const std::scoped_lock lock(mutex);
        finished.notify_one();
      }
    }
  }

  void WaitForLastTasks() {
    const auto is_finished = [&] { return inside == 0; };
    if (SpinUntil(is_finished, kBriefSpin)) return;
    if (!IsMachineBusy() && SpinUntil(is_finished, kCallerSpin)) return;
    while (!is_finished()) {
      ShouldStop();  // Only this thread polls, and the workers see the outcome.
      if (AreLost()) Fail(ErrorCode::kCancelled, "the process was forked from within the run");
      std::unique_lock lock(mutex);
      caller_sleeps = true;
      finished.wait_for(lock, 10ms, is_finished);
      caller_sleeps = false;
    }
  }

  // A job's fields change only while it is not open and no worker is inside it. So the caller
  // never waits for a worker that is slow to wake.
  const void* task = nullptr;
  Call call = nullptr;
  Cancellation* cancellation = nullptr;
  std::vector<Stretch> stretches;
  std::atomic<bool> open{false};
  std::atomic<bool> stopping{false};
  std::atomic<uint64_t> epoch{0};
  std::atomic<int> sleepers{0};
  alignas(64) std::atomic<int> inside{0};
  std::atomic<bool> caller_sleeps{false};

  alignas(64) const uint32_t generation = platform::ForkGeneration();
  std::atomic<Clock::time_point> busy_until;
  std::mutex mutex;
  std::condition_variable wake;
  std::condition_variable finished;
  std::vector<std::thread> threads;
};

ThreadPool::ThreadPool(int size) : size_(size) {
  if (size < 1 || size > kMaxThreads) {
    Fail(ErrorCode::kInvalidInput, "num_threads is {}, but must be from 1 to {}", size,
         kMaxThreads);
  }
  if (size > 1) workers_ = Workers::Start(size);
}

ThreadPool::~ThreadPool() {
  if (workers_ != nullptr && workers_->AreLost()) platform::Abandon(workers_);
}

void ThreadPool::Run(int64_t count, const void* task, Call call) {
  if (size_ == 1 || count <= 1) {
    for (int64_t index = 0; index < count; ++index) call(task, index, 0);
    return;
  }
  if (workers_->AreLost()) {
    // A server's children are often pinned to fewer cores than their parent.
    auto fresh = Workers::Start(std::min(size_, platform::AllowedCores()));
    platform::Abandon(workers_);
    workers_ = std::move(fresh);
  }
  Workers& workers = *workers_;
  workers.task = task;
  workers.call = call;
  workers.cancellation = Cancellation::Current();
  const int64_t threads = std::ssize(workers.stretches);
  for (int64_t thread = 0; thread < threads; ++thread) {
    workers.stretches[thread].next.store(count * thread / threads, std::memory_order_relaxed);
    workers.stretches[thread].end = count * (thread + 1) / threads;
  }
  workers.open = true;
  workers.Announce();
  workers.Drain(0);
  workers.open = false;
  workers.WaitForLastTasks();
}

}  // namespace oarlock
