// Working without the interpreter's lock (the GIL), in a process that may fork or exit meanwhile.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <functional>

#include "lite/core/cancellation.h"

namespace oarlock::python {

// Has the interpreter's exit wait for the daemon threads that are inside a WithoutGil, since the
// library's tables are destroyed next.
void WaitForThreadsAtExit();

// Releases the GIL for as long as it lives. If the interpreter exits meanwhile, the destructor
// never returns.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

  // Whether the work should be given up: the interpreter is exiting, or a signal's handler has
  // raised an exception, which is then set. Handlers run only if `is_main_thread`.
  bool IsInterrupted(bool is_main_thread);
  // Calls `work`, which may throw, with the GIL. If the interpreter is exiting, that is an Error.
  void WithGil(const std::function<void()>& work);

 private:
  uint32_t generation_;
  PyThreadState* thread_;
};

// Calls `work` inside a WithoutGil, with a poll that asks IsInterrupted(). An exception from a
// signal's handler takes the place of the Error that it caused. What the library warned of
// meanwhile is issued afterwards.
void WorkWithoutGil(bool is_main_thread,
                    const std::function<void(const Cancellation::Poll& poll)>& work);

}  // namespace oarlock::python
