#include "python/src/warnings.h"

#include <deque>
#include <mutex>

#include "lite/core/log.h"
#include "python/src/values.h"

namespace oarlock::python {
namespace {

// No fork() finds the mutex locked: who adds has a ForkGuard, and who takes has the GIL.
struct Pending {
  std::mutex mutex;
  std::deque<std::string> messages;
};

// It is never destroyed, since a thread may still log while the process exits.
Pending& ThePending() {
  static auto* const pending = new Pending;
  return *pending;
}

std::optional<std::string> TakeOne() {
  Pending& pending = ThePending();
  const std::scoped_lock lock(pending.mutex);
  if (pending.messages.empty()) return std::nullopt;
  std::string message = std::move(pending.messages.front());
  pending.messages.pop_front();
  return message;
}

}  // namespace

void CollectWarnings() {
  SetWarningListener([](std::string_view message) {
    const std::scoped_lock lock(ThePending().mutex);
    ThePending().messages.emplace_back(message);
  });
}

void IssueWarnings() {
  while (const std::optional<std::string> message = TakeOne()) {
    nb::module_::import_("oarlock._errors").attr("warn")(ToText(*message));
  }
}

}  // namespace oarlock::python
