#include "lite/core/thread_pool.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "model_parser/base/fail.h"

namespace oarlock {
namespace {

// Longer than the serial gaps inside a run, since waking a sleeper costs tens of microseconds.
constexpr std::chrono::microseconds kSpinTime{300};
constexpr int kMaxThreads = 1024;

void Relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Spins until `done()`, and gives up after kSpinTime.
template <typename Predicate>
bool SpinUntil(Predicate done) {
  if (done()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 32; ++i) {
      if (done()) return true;
      Relax();
    }
  } while (std::chrono::steady_clock::now() < deadline);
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

  void Serve(int thread) {
    uint64_t seen = 0;
    while (!stopping) {
      const auto announced = [&] { return epoch != seen; };
      if (!SpinUntil(announced)) {
        std::unique_lock lock(mutex);
        ++sleepers;
        wake.wait(lock, announced);
        --sleepers;
      }
      seen = epoch;
      ++inside;
      if (open) Drain(thread);
      --inside;
    }
  }

  // A job's fields change only while it is not open and no worker is inside it. So the caller
  // never waits for a worker that is slow to wake.
  const void* task = nullptr;
  Call call = nullptr;
  std::vector<Stretch> stretches;
  std::atomic<bool> open{false};
  std::atomic<bool> stopping{false};
  std::atomic<uint64_t> epoch{0};
  std::atomic<int> sleepers{0};
  alignas(64) std::atomic<int> inside{0};

  std::mutex mutex;
  std::condition_variable wake;
  std::vector<std::thread> threads;
};

ThreadPool::ThreadPool(int size) : size_(size) {
  if (size < 1 || size > kMaxThreads) {
    Fail(ErrorCode::kInvalidInput, "num_threads is {}, but must be from 1 to {}", size,
         kMaxThreads);
  }
  if (size == 1) return;
  workers_ = std::make_unique<Workers>(size);
  try {
    for (int thread = 1; thread < size; ++thread) {
      workers_->threads.emplace_back(
          [workers = workers_.get(), thread] { workers->Serve(thread); });
    }
  } catch (const std::system_error& error) {
    Fail(ErrorCode::kLimit, "cannot start {} threads: {}", size, error.what());
  }
}

ThreadPool::~ThreadPool() = default;

void ThreadPool::Run(int64_t count, const void* task, Call call) {
  if (size_ == 1 || count <= 1) {
    for (int64_t index = 0; index < count; ++index) call(task, index, 0);
    return;
  }
  Workers& workers = *workers_;
  workers.task = task;
  workers.call = call;
  for (int thread = 0; thread < size_; ++thread) {
    workers.stretches[thread].next.store(count * thread / size_, std::memory_order_relaxed);
    workers.stretches[thread].end = count * (thread + 1) / size_;
  }
  workers.open = true;
  workers.Announce();
  workers.Drain(0);
  workers.open = false;
  while (!SpinUntil([&] { return workers.inside == 0; })) std::this_thread::yield();
}

}  // namespace oarlock
