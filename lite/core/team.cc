#include "lite/core/team.h"

#include <algorithm>
#include <span>
#include <thread>

#include "model_parser/base/fail.h"
#include "model_parser/platform/fork.h"

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace oarlock {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// About what it costs to wake a sleeper, so this much spinning pays even on a busy machine.
constexpr Clock::duration kBriefSpin = 10us;
// A worker's wait for the next job. It is longer than the serial gaps inside a run.
constexpr Clock::duration kWorkerSpin = 300us;
// The caller's wait for the last tasks. After this long, the time to wake it no longer matters.
constexpr Clock::duration kCallerSpin = 2ms;

// A worker that loses its core for this long has lost it to another program, and not to an
// interrupt. The team then sleeps between jobs, for some times as long as the loss.
constexpr Clock::duration kLeastPreemption = 500us;
constexpr int kBusyTimeFactor = 16;
constexpr Clock::duration kLongestBusyTime = 100ms;

void Relax() {
#if defined(_MSC_VER) && defined(_M_X64)
  _mm_pause();
#elif defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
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

// What Seat::left holds.
struct Range {
  static Range Of(uint64_t word) {
    return {static_cast<int64_t>(word & UINT32_MAX), static_cast<int64_t>(word >> 32)};
  }
  uint64_t Word() const { return static_cast<uint64_t>(end) << 32 | static_cast<uint64_t>(first); }
  bool empty() const { return first == end; }

  int64_t first;
  int64_t end;
};

// Takes the first index, and returns what was left with it.
Range TakeFirst(std::atomic<uint64_t>& left) {
  uint64_t word = left;
  while (!Range::Of(word).empty() && !left.compare_exchange_weak(word, word + 1)) continue;
  return Range::Of(word);
}

Range TakeLaterHalf(std::atomic<uint64_t>& left) {
  for (uint64_t word = left;;) {
    const Range all = Range::Of(word);
    const int64_t middle = (all.first + all.end) / 2;
    if (all.empty() || left.compare_exchange_weak(word, Range{all.first, middle}.Word())) {
      return {middle, all.end};
    }
  }
}

}  // namespace

bool Stretch::Advance() {
  if (index_ + 1 == end_ || (seat_ != nullptr && TakeFirst(seat_->left).empty())) return false;
  ++index_;
  return true;
}

void Team::Deal(const Job& job, int64_t count, int threads) {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  const uint32_t number = jobs_.load(kRelaxed) + 1;
  jobs_.store(number, kRelaxed);
  threads_ = threads;
  fork_generation_ = platform::ForkGeneration();
  // No store waits for the one before, so the seats' lines are fetched side by side.
  for (int index = threads - 1; index >= 0; --index) {
    const Range range{count * index / threads, count * (index + 1) / threads};
    Seat& seat = seats_[index];
    seat.job = job;
    seat.job_number.store(number, kRelaxed);
    seat.threads.store(threads, kRelaxed);
    seat.unfinished.store(static_cast<uint32_t>(range.end - range.first), kRelaxed);
    if (index > 0) {
      seat.left.store(range.Word(), std::memory_order_release);
    } else {
      seat.left = range.Word();  // This one does wait, so that no worker dozes off unseen.
    }
  }
}

void Team::Finish() {
  Work(0);
  const auto is_finished = [&] {
    return std::ranges::all_of(std::span(seats_).first(threads_),
                               [](const Seat& seat) { return seat.unfinished == 0; });
  };
  if (SpinUntil(is_finished, kBriefSpin)) return;
  if (!IsMachineBusy() && SpinUntil(is_finished, kCallerSpin)) return;
  while (!is_finished()) {
    ShouldStop();  // Only this thread polls, and the workers see the outcome.
    if (fork_generation_ != platform::ForkGeneration()) {
      Fail(ErrorCode::kCancelled, "the process was forked from within the run");
    }
    std::unique_lock lock(mutex_);
    caller_sleeps_ = true;
    finished_.wait_for(lock, 10ms, is_finished);
    caller_sleeps_ = false;
  }
}

bool Team::HasTasks(int seat) const { return !Range::Of(seats_[seat].left).empty(); }

void Team::Help(int seat, const std::atomic<bool>& leave) {
  // The worker that had the seat before may still be in a task, with this thread number.
  std::atomic<bool>& is_taken = seats_[seat].is_taken;
  if (!SpinForJob([&] { return !is_taken && !is_taken.exchange(true); })) return;
  while (SpinForJob([&] { return leave || HasTasks(seat); }) && !leave) Work(seat);
  is_taken = false;
}

void Team::Work(int seat) {
  Seat& own = seats_[seat];
  const uint32_t number = own.job_number.load(std::memory_order_relaxed);
  const int threads = own.threads.load(std::memory_order_relaxed);
  if (const Range range = TakeFirst(own.left); !range.empty()) {
    Complete(own, {seat, range.first, range.end, &own});
  }
  // The seat before comes first, since its last indices border on this one's.
  for (int distance = 1; distance < threads; ++distance) {
    Seat& other = seats_[(seat + threads - distance) % threads];
    // In the next job this thread should start on its own part again.
    while (other.job_number.load(std::memory_order_relaxed) == number) {
      const Range range = TakeLaterHalf(other.left);
      if (range.empty()) break;
      Complete(other, {seat, range.first, range.end});
    }
  }
}

void Team::Complete(Seat& seat, Stretch stretch) {
  const int64_t first = stretch.index();
  {
    const Cancellation::Scope scope(seat.job.cancellation);
    seat.job.call(seat.job.body, stretch);
  }
  seat.unfinished -= static_cast<uint32_t>(stretch.index() + 1 - first);
  if (caller_sleeps_) {
    const std::scoped_lock lock(mutex_);
    finished_.notify_one();
  }
}

bool Team::IsMachineBusy() const {
  return Clock::now() < busy_until_.load(std::memory_order_relaxed);
}

// Spins while jobs keep coming, even for other seats, and while nothing else wants the core, which
// it learns by offering it.
template <typename Predicate>
bool Team::SpinForJob(Predicate has_come) {
  if (SpinUntil(has_come, kBriefSpin)) return true;
  for (uint32_t seen = jobs_, latest = 0; !IsMachineBusy(); seen = latest) {
    const Clock::time_point deadline = Clock::now() + kWorkerSpin;
    for (Clock::time_point before = Clock::now(); before < deadline; before = Clock::now()) {
      std::this_thread::yield();
      const Clock::duration lost = Clock::now() - before;
      if (lost > kLeastPreemption) {
        busy_until_ = before + lost + std::min(kBusyTimeFactor * lost, kLongestBusyTime);
      }
      if (SpinUntil(has_come, kBriefSpin)) return true;
    }
    latest = jobs_;
    if (latest == seen) break;
  }
  return false;
}

}  // namespace oarlock
