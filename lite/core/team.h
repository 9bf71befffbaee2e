// How the threads of one pool divide a job and wait for each other. crew.h says which threads those
// are.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "lite/core/cancellation.h"
#include "lite/core/thread_pool.h"

namespace oarlock {

struct Job {
  const void* body = nullptr;
  void (*call)(const void* body, Stretch& stretch) = nullptr;
  Cancellation* cancellation = nullptr;
};

// One thread's part of a job. All that the thread needs lies in one cache line, which it watches
// between jobs. Processors fetch lines in pairs, so the seats are two lines apart.
struct alignas(128) Stretch::Seat {
  // The first index that nobody has taken, and in the upper half the end. Whoever takes an index
  // may read `job`, which cannot change until that index is finished.
  std::atomic<uint64_t> left{0};
  std::atomic<uint32_t> unfinished{0};
  std::atomic<uint32_t> job_number{0};
  std::atomic<int> threads{0};
  std::atomic<bool> is_taken{false};  // By a worker.
  Job job;
};

// Seat 0 is the caller's. Any other may be empty, or its worker late: the caller waits only for
// tasks that have been started.
class Team {
 public:
  static constexpr int64_t kMostTasks = UINT32_MAX;

  explicit Team(int size) : seats_(size) {}

  int size() const { return static_cast<int>(seats_.size()); }

  // The caller's side of a job. It deals `count` indices to the first `threads` seats, and then
  // works until all are done.
  void Deal(const Job& job, int64_t count, int threads);
  void Finish();

  bool HasTasks(int seat) const;
  // A worker's side. It returns when `leave` is set, or when no job has come for a while.
  void Help(int seat, const std::atomic<bool>& leave);

 private:
  using Clock = std::chrono::steady_clock;
  using Seat = Stretch::Seat;

  void Work(int seat);
  void Complete(Seat& seat, Stretch stretch);
  bool IsMachineBusy() const;
  template <typename Predicate>
  bool SpinForJob(Predicate has_come);

  std::vector<Seat> seats_;
  std::atomic<bool> caller_sleeps_{false};
  std::atomic<Clock::time_point> busy_until_;
  std::mutex mutex_;
  std::condition_variable finished_;

  // The caller writes these for each job, so they keep away from what the workers read.
  alignas(128) std::atomic<uint32_t> jobs_{0};
  int threads_ = 0;
  uint32_t fork_generation_ = 0;
};

}  // namespace oarlock
