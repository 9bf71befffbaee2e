#include "python/src/interpreter.h"

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

#include "model_parser/platform/fork.h"
#include "oarlock/error.h"
#include "python/src/warnings.h"

namespace oarlock::python {
namespace {

std::atomic<bool> is_exiting{false};
std::atomic<int> working_threads{0};
uint32_t counted_generation = 0;  // Guarded by the GIL.

// The threads of a parent are not in its child.
uint32_t ForgetThreadsOfParent() {
  const uint32_t generation = platform::ForkGeneration();
  if (counted_generation != generation) working_threads = 0;
  return counted_generation = generation;
}

[[noreturn]] void SleepForEver() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

// Before 3.14, Python ends a thread that asks for the GIL during the exit by unwinding its stack.
// That aborts the process at the first frame that may not throw.
void TakeGil(PyThreadState* thread) {
  if (is_exiting) SleepForEver();
  try {
    PyEval_RestoreThread(thread);
  } catch (...) {
    SleepForEver();
  }
}

}  // namespace

void WaitForThreadsAtExit() {
  Py_AtExit([] {
    ForgetThreadsOfParent();
    is_exiting = true;
    while (working_threads > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
}

WithoutGil::WithoutGil() : generation_(ForgetThreadsOfParent()) {
  ++working_threads;
  thread_ = PyEval_SaveThread();
}

WithoutGil::~WithoutGil() {
  if (generation_ == platform::ForkGeneration()) --working_threads;
  TakeGil(thread_);
}

bool WithoutGil::IsInterrupted(bool is_main_thread) {
  if (is_exiting) return true;
  if (!is_main_thread) return false;
  TakeGil(thread_);
  const bool has_raised = PyErr_CheckSignals() != 0;
  thread_ = PyEval_SaveThread();
  return has_raised;
}

void WithoutGil::WithGil(const std::function<void()>& work) {
  if (is_exiting) throw Error(ErrorCode::kCancelled, "the interpreter is exiting");
  TakeGil(thread_);
  try {
    work();
  } catch (...) {
    thread_ = PyEval_SaveThread();
    throw;
  }
  thread_ = PyEval_SaveThread();
}

void WorkWithoutGil(bool is_main_thread,
                    const std::function<void(const Cancellation::Poll& poll)>& work) {
  std::exception_ptr failure;
  try {
    WithoutGil unlocked;
    work([&] { return unlocked.IsInterrupted(is_main_thread); });
  } catch (const Error&) {
    if (PyErr_Occurred() == nullptr) failure = std::current_exception();
  }
  if (PyErr_Occurred() != nullptr) throw nanobind::python_error();
  IssueWarnings();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace oarlock::python
