// Surviving fork(). A child has only the thread that forked, and the other threads' locks and
// half-made data stay as they were at that instant.
#pragma once

#include <cstdint>
#include <memory>

namespace oarlock::platform {

// Differs between a process and its children. What holds threads compares it to learn that they
// are gone.
uint32_t ForkGeneration();

// Leaks an object that another thread was using at the fork, since destroying it could hang.
template <typename T>
void Abandon(std::unique_ptr<T>& object) {
  [[maybe_unused]] const T* leaked = object.release();
}

// Makes a fork on another thread wait while it lives. Take one before a lock that sessions share,
// and around work that builds shared data. Guards may nest, and do not exclude each other.
class ForkGuard {
 public:
  // For a thread that works for the guard's, which waits for it. Its own guards then never wait
  // for a fork, which would be waiting for that one.
  class Lent {
   public:
    explicit Lent(const ForkGuard& guard);
    Lent(const Lent&) = delete;
    Lent& operator=(const Lent&) = delete;
    ~Lent();
  };

  ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();

  // Whether this thread has one. It must then not wait for a thread that may be forking.
  static bool IsHeld();
};

}  // namespace oarlock::platform
