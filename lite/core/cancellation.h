// Stopping a run before its end.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <thread>

namespace oarlock {

// Says whether one session's run should stop.
class Cancellation {
 public:
  // Returns true to stop the run. It is called about 20 times a second, on the thread that started
  // the run, and must not throw.
  using Poll = std::function<bool()>;

  // Forgets any earlier Cancel(). `time_limit_ms` is 0 for none. `poll` may be null, and must
  // otherwise outlive the run.
  void Start(int64_t time_limit_ms, const Poll* poll);
  // Any thread may call this, and so may a signal handler.
  void Cancel() noexcept { reason_ = Reason::kCancelled; }

  // The one that ShouldStop() consults on this thread; null outside a run.
  static Cancellation* Current();

  // Sets Current() for as long as it lives.
  class Scope {
   public:
    explicit Scope(Cancellation* cancellation);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Cancellation* outer_;
  };

 private:
  using Clock = std::chrono::steady_clock;
  enum class Reason : uint8_t { kNone, kCancelled, kTimeLimit };
  friend bool ShouldStop();
  friend void FailIfStopped();

  bool Check();

  std::atomic<Reason> reason_{Reason::kNone};
  int64_t time_limit_ms_ = 0;
  const Poll* poll_ = nullptr;
  std::thread::id polling_thread_;
  Clock::time_point started_;
  Clock::time_point polled_;
};

// A kernel whose arithmetic can take long calls one of these now and then. Each costs at most a
// look at the clock.
//
// For a task on the thread pool, which must not throw. If this is true the task may leave its
// output unfinished, since the step will end in an Error. Weights must still be packed in full.
bool ShouldStop();
// Throws an Error with the code kCancelled if ShouldStop().
void FailIfStopped();

}  // namespace oarlock
