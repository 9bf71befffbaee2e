#include "tests/support/allocations.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace oarlock::testing {
namespace {

// Ordered counting would synchronise the threads, and hide their races from ThreadSanitizer.
constexpr auto kRelaxed = std::memory_order_relaxed;
std::atomic<int64_t> count;
std::atomic<int64_t> live;
std::atomic<int64_t> successes_left{-1};

void* TryAllocate(size_t size, std::align_val_t alignment) {
  void* block = nullptr;
  const size_t boundary = std::max(static_cast<size_t>(alignment), alignof(std::max_align_t));
  if (posix_memalign(&block, boundary, std::max<size_t>(size, 1)) != 0) return nullptr;
  count.fetch_add(1, kRelaxed);
  live.fetch_add(1, kRelaxed);
  return block;
}

void* Allocate(size_t size, std::align_val_t alignment) {
  if (successes_left.load(kRelaxed) >= 0 && successes_left.fetch_sub(1) == 0)
    throw std::bad_alloc();
  void* block = TryAllocate(size, alignment);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void Release(void* block) {
  if (block != nullptr) live.fetch_sub(1, kRelaxed);
  std::free(block);
}

}  // namespace

int64_t AllocationCount() { return count; }
int64_t LiveAllocations() { return live; }
void FailAllocationAfter(int64_t successes) { successes_left = successes; }

}  // namespace oarlock::testing

// The array forms call these, or are a sanitizer's own matching pair.
using oarlock::testing::Allocate;
using oarlock::testing::Release;
using oarlock::testing::TryAllocate;
void* operator new(size_t size) { return Allocate(size, {}); }
void* operator new(size_t size, std::align_val_t alignment) { return Allocate(size, alignment); }
void* operator new(size_t size, const std::nothrow_t&) noexcept { return TryAllocate(size, {}); }
void operator delete(void* block) noexcept { Release(block); }
void operator delete(void* block, size_t) noexcept { Release(block); }
void operator delete(void* block, std::align_val_t) noexcept { Release(block); }
void operator delete(void* block, size_t, std::align_val_t) noexcept { Release(block); }
