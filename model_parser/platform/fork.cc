#include "model_parser/platform/fork.h"

#ifndef _WIN32
#include <pthread.h>
#endif

#include <atomic>
#include <chrono>
#include <thread>

namespace oarlock::platform {
namespace {

// These are counters and not a lock, since a child could not reset a lock that has waiters.
std::atomic<uint32_t> generation{0};
std::atomic<int> pending_forks{0};
std::atomic<int> guarded_threads{0};
thread_local int guard_depth = 0;

void Nap() { std::this_thread::sleep_for(std::chrono::microseconds(100)); }

#ifndef _WIN32
// The app's own handlers may call the library, so the forking thread counts as guarded.
void BeforeFork() {
  if (guard_depth++ > 0) --guarded_threads;
  ++pending_forks;
  while (guarded_threads > 0) Nap();
}

void AfterForkInParent() {
  if (--guard_depth > 0) ++guarded_threads;
  --pending_forks;
}

void AfterForkInChild() {
  guarded_threads = --guard_depth > 0 ? 1 : 0;
  pending_forks = 0;
  ++generation;
}

[[maybe_unused]] const int kRegistered =
    pthread_atfork(BeforeFork, AfterForkInParent, AfterForkInChild);
#endif

}  // namespace

uint32_t ForkGeneration() { return generation.load(std::memory_order_relaxed); }

ForkGuard::ForkGuard() {
  if (guard_depth++ > 0) return;
  for (++guarded_threads; pending_forks > 0; ++guarded_threads) {
    --guarded_threads;
    while (pending_forks > 0) Nap();
  }
}

ForkGuard::~ForkGuard() {
  if (--guard_depth == 0) --guarded_threads;
}

ForkGuard::Lent::Lent(const ForkGuard& /*guard*/) { ++guard_depth; }

ForkGuard::Lent::~Lent() { --guard_depth; }

bool ForkGuard::IsHeld() { return guard_depth > 0; }

}  // namespace oarlock::platform
