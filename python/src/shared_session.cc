#include "python/src/shared_session.h"

#include <chrono>

#include "model_parser/base/fail.h"
#include "model_parser/platform/fork.h"
#include "python/src/interpreter.h"

namespace oarlock::python {

SharedSession::SharedSession(Session session)
    : session_(std::move(session)), generation_(platform::ForkGeneration()) {}

SharedSession::~SharedSession() {
  if (generation_ != platform::ForkGeneration()) platform::Abandon(turn_);
}

void SharedSession::InTurn(bool is_main_thread, const Work& work) {
  // The turn may be with a thread that only the parent has.
  if (generation_ != platform::ForkGeneration()) {
    auto fresh = std::make_unique<Turn>();
    platform::Abandon(turn_);
    turn_ = std::move(fresh);
    generation_ = platform::ForkGeneration();
  }
  Turn& turn = *turn_;
  if (turn.holder == std::this_thread::get_id()) {
    Fail(ErrorCode::kInvalidInput, "a signal's handler cannot use the session that it interrupted");
  }
  WorkWithoutGil(is_main_thread, [&](const Cancellation::Poll& is_interrupted) {
    std::unique_lock lock(turn.mutex, std::defer_lock);
    while (!lock.try_lock_for(std::chrono::milliseconds(50))) {
      if (is_interrupted()) {
        Fail(ErrorCode::kCancelled, "the wait for the session was interrupted");
      }
    }
    turn.is_cancelled = false;
    turn.holder = std::this_thread::get_id();
    const auto leave = [](Turn* own) { own->holder = std::thread::id(); };
    const std::unique_ptr<Turn, decltype(leave)> leaver(&turn);
    // Session::Cancel() alone would be forgotten if it came while the inputs were being copied.
    work(session_, [&] { return turn.is_cancelled || is_interrupted(); });
  });
}

void SharedSession::Cancel() {
  turn_->is_cancelled = true;
  session_.Cancel();
}

}  // namespace oarlock::python
