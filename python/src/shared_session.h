#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "lite/core/cancellation.h"
#include "oarlock/session.h"

namespace oarlock::python {

// A session that Python's threads may share, and then use in turn. Call it with the GIL.
class SharedSession {
 public:
  // It runs without the GIL, and gives `poll` to SessionAccess::Run().
  using Work = std::function<void(Session& session, const Cancellation::Poll& poll)>;

  explicit SharedSession(Session session);
  ~SharedSession();

  // Only for the calls that are safe during another thread's turn.
  const Session& session() const { return session_; }

  // On the main thread, an exception from a signal's handler ends both the wait and a run.
  void InTurn(bool is_main_thread, const Work& work);
  // Stops the work whose turn it is.
  void Cancel();

 private:
  struct Turn {
    std::timed_mutex mutex;
    std::atomic<std::thread::id> holder;
    std::atomic<bool> is_cancelled{false};
  };

  Session session_;
  std::unique_ptr<Turn> turn_ = std::make_unique<Turn>();
  uint32_t generation_;
};

}  // namespace oarlock::python
