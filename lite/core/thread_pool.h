#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

namespace oarlock {

// Neighbouring indices of a job, which one thread works through in order.
class Stretch {
 public:
  int thread() const { return thread_; }
  int64_t index() const { return index_; }
  // No index reaches it. Another thread may take the last ones, and the stretch then ends sooner.
  int64_t end() const { return end_; }
  // Moves on to the next index, unless there is none left.
  bool Advance();

 private:
  friend class Team;
  friend class ThreadPool;
  struct Seat;

  Stretch(int thread, int64_t first, int64_t end, Seat* seat = nullptr)
      : thread_(thread), index_(first), end_(end), seat_(seat) {}

  int thread_;
  int64_t index_;
  int64_t end_;
  Seat* seat_;  // Null if no other thread can take from it.
};

// The caller's thread and up to `size - 1` workers, which all the pools of the process share. A
// pool gets fewer while others run, so no task may wait for another. The child of a fork gets new
// workers. One thread at a time may hand out jobs, and not from within a task.
class ThreadPool {
 public:
  // While one lives the caller counts as using a core, and the pool may keep its workers from one
  // job to the next.
  class Running {
   public:
    explicit Running(ThreadPool& pool);
    ~Running();
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;

   private:
    ThreadPool& pool_;
  };

  // The jobs that were cut up for several threads. Each ends in a barrier.
  struct Tally {
    int64_t jobs = 0;
    std::chrono::steady_clock::duration time{};
  };

  // Adds the pool's jobs to a tally for as long as it lives.
  class Counting {
   public:
    Counting(ThreadPool& pool, Tally& tally) : pool_(pool) { pool.tally_ = &tally; }
    ~Counting() { pool_.tally_ = nullptr; }
    Counting(const Counting&) = delete;
    Counting& operator=(const Counting&) = delete;

   private:
    ThreadPool& pool_;
  };

  explicit ThreadPool(int size);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const { return size_; }

  // If set, kernels share even work that is too small to gain by it. Tests can then be small.
  bool is_eager() const { return is_eager_; }
  void set_eager(bool is_eager) { is_eager_ = is_eager; }

  // Calls task(index, thread) for each index below `count`, with `thread` below size(), and returns
  // when all are done. Tasks must not throw. Nothing is allocated.
  template <typename Task>
  void For(int64_t count, const Task& task) {
    ForStretches(count, size_, [&](Stretch& stretch) {
      do {
        task(stretch.index(), stretch.thread());
      } while (stretch.Advance());
    });
  }

  // The same on at most `threads` threads, for a `body(Stretch&)` that gains from doing
  // neighbouring indices together. It must advance to the stretch's end. Each thread starts on its
  // own part of the indices, so that it meets the data that it wrote in the job before. One that is
  // early then takes the later half of what another has left.
  template <typename Body>
  void ForStretches(int64_t count, int threads, const Body& body) {
    Run(count, threads, &body,
        [](const void* erased, Stretch& stretch) { (*static_cast<const Body*>(erased))(stretch); });
  }

 private:
  using Call = void (*)(const void* body, Stretch& stretch);
  class Member;

  void Run(int64_t count, int threads, const void* body, Call call);
  void RejoinAfterFork();

  int size_;
  bool is_eager_ = false;
  int running_ = 0;  // How many Running objects live.
  Tally* tally_ = nullptr;
  std::unique_ptr<Member> member_;
};

}  // namespace oarlock
