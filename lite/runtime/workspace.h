#pragma once

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <unordered_map>
#include <vector>

#include "lite/core/buffer.h"
#include "lite/core/tensor.h"
#include "lite/core/thread_pool.h"
#include "lite/runtime/executor.h"
#include "lite/runtime/kernel.h"
#include "lite/runtime/lease.h"
#include "oarlock/limits.h"

namespace oarlock::runtime {

// What the frames of one executor share. All their memory grows through it, within the limit. A
// buffer is freed only on request, so a run that needs no more than an earlier one allocates
// nothing. It outlives all that it hands out but weights.
class Workspace : private std::pmr::memory_resource {
 public:
  Workspace(ThreadPool& thread_pool, const Limits& bounds) : pool(thread_pool), limits(bounds) {}

  void Grow(Buffer& buffer, int64_t size);
  // Frees a buffer that grew here, and returns its pages to the system.
  void Release(Buffer& buffer);
  // Cuts a buffer down to its first `size` bytes, if there is memory to move them to.
  void Fit(Buffer& buffer, int64_t size);
  // Frees the scratch memory, the buffers that were given back, and the shared states.
  void ReleaseIdle();
  int64_t total_bytes() const { return total_bytes_; }

  // A tensor whose LoD and list of members count towards the limit.
  Tensor NewTensor();
  // See OpContext::NewMember().
  ConstantPtr NewMember(DataType dtype, const Shape& shape, const void* elements);

  // The n-th request after ResetScratch() always gets the n-th buffer.
  void* Scratch(int64_t size);
  void ResetScratch() { scratch_used_ = 0; }
  // See KernelContext::ThreadScratch().
  PerThread<std::byte> ThreadScratch(int64_t size);

  // Memory for a tensor outside the arenas.
  Lease Borrow(int64_t size);

  // See KernelContext::AllocateWeights().
  std::shared_ptr<void> AllocateWeights(int64_t size);

  // See Executor::Seed() and OpContext::NextSeed().
  void Seed(int64_t seed);
  int64_t seed() const { return static_cast<int64_t>(seed_.value_or(0)); }
  std::optional<uint64_t> NextSeed();

  ThreadPool& pool;
  const Limits limits;
  Observer* observer = nullptr;
  int64_t runs = 0;
  int64_t loop_iterations = 0;  // In this run.
  int64_t largest_request = 0;  // For scratch memory or a lease, in this run.
  Overheads overheads;
  // See KernelContext::SharedState().
  std::unordered_map<const void*, std::unique_ptr<KernelState>> shared_states;

 private:
  void RequireRoom(int64_t size, int64_t in_use) const;
  void GrowAhead(Buffer& buffer, int64_t size);
  void* do_allocate(size_t size, size_t alignment) override;
  void do_deallocate(void* bytes, size_t size, size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  int64_t total_bytes_ = 0;
  std::vector<Buffer> scratch_;
  size_t scratch_used_ = 0;
  Buffer thread_scratch_;
  BufferPool buffers_;
  std::shared_ptr<Buffer> slab_;
  int64_t slab_used_ = 0;
  std::optional<uint64_t> seed_;
};

}  // namespace oarlock::runtime
