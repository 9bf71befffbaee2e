#include "lite/core/cancellation.h"

#include <utility>

#include "model_parser/base/fail.h"
#include "model_parser/platform/fork.h"

namespace oarlock {
namespace {

// Python's poll can wait 5 ms for the interpreter's lock, so it must not come much more often.
constexpr std::chrono::milliseconds kPollInterval{50};

thread_local Cancellation* current = nullptr;

}  // namespace

void Cancellation::Start(int64_t time_limit_ms, const Poll* poll) {
  reason_ = Reason::kNone;
  time_limit_ms_ = time_limit_ms;
  poll_ = poll;
  polling_thread_ = std::this_thread::get_id();
  started_ = polled_ = Clock::now();
}

Cancellation* Cancellation::Current() { return current; }

Cancellation::Scope::Scope(Cancellation* cancellation)
    : outer_(std::exchange(current, cancellation)) {}

Cancellation::Scope::~Scope() { current = outer_; }

bool Cancellation::Check() {
  if (reason_.load(std::memory_order_relaxed) != Reason::kNone) return true;
  if (time_limit_ms_ == 0 && poll_ == nullptr) return false;
  const Clock::time_point now = Clock::now();
  const auto elapsed = std::chrono::duration_cast<std::chrono::milliseconds>(now - started_);
  if (time_limit_ms_ > 0 && elapsed.count() >= time_limit_ms_) {
    reason_ = Reason::kTimeLimit;
    return true;
  }
  // The poll may wait for a lock whose holder is forking.
  if (poll_ == nullptr || std::this_thread::get_id() != polling_thread_ ||
      now - polled_ < kPollInterval || platform::ForkGuard::IsHeld()) {
    return false;
  }
  polled_ = now;
  const Scope outside_the_run(nullptr);
  if (!(*poll_)()) return false;
  Cancel();
  return true;
}

bool ShouldStop() { return current != nullptr && current->Check(); }

void FailIfStopped() {
  if (!ShouldStop()) return;
  if (current->reason_ == Cancellation::Reason::kTimeLimit) {
    Fail(ErrorCode::kCancelled, "the run went past time_limit_ms, which is {}",
         current->time_limit_ms_);
  }
  Fail(ErrorCode::kCancelled, "the run was cancelled");
}

}  // namespace oarlock
