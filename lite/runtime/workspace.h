#pragma once

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <vector>

#include "lite/core/buffer.h"
#include "lite/core/tensor.h"
#include "lite/core/thread_pool.h"
#include "oarlock/limits.h"

namespace oarlock::runtime {

class Observer;

// What the frames of one executor share. All their memory grows through it, within the limit. No
// buffer is given back, so it is bounded by the largest run. It outlives all that it hands out but
// the memory of AllocateWeights().
class Workspace : private std::pmr::memory_resource {
 public:
  Workspace(ThreadPool& thread_pool, const Limits& bounds) : pool(thread_pool), limits(bounds) {}

  void Grow(Buffer& buffer, int64_t size);

  // A tensor whose LoD and list of members count towards the limit.
  Tensor NewTensor();
  // See OpContext::NewMember().
  ConstantPtr NewMember(DataType dtype, const Shape& shape, const void* elements);

  // The n-th request after ResetScratch() always gets the n-th buffer.
  void* Scratch(int64_t size);
  void ResetScratch() { scratch_used_ = 0; }

  // Buffers for tensors that are sized during the run go back and forth through these.
  void Borrow(Buffer& buffer, int64_t size);
  void GiveBack(Buffer& buffer);

  // See KernelContext::AllocateWeights().
  std::shared_ptr<void> AllocateWeights(int64_t size);

  ThreadPool& pool;
  const Limits limits;
  Observer* observer = nullptr;
  int64_t loop_iterations = 0;

 private:
  void RequireRoom(int64_t size, int64_t in_use) const;
  void* do_allocate(size_t size, size_t alignment) override;
  void do_deallocate(void* bytes, size_t size, size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  int64_t total_bytes_ = 0;
  std::vector<Buffer> scratch_;
  size_t scratch_used_ = 0;
  std::vector<Buffer> idle_;  // By capacity.
  std::shared_ptr<Buffer> slab_;
  int64_t slab_used_ = 0;
};

}  // namespace oarlock::runtime
