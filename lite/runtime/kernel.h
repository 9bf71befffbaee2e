// Kernels that delegates put in the place of nodes.
#pragma once

#include <memory>
#include <stdexcept>
#include <utility>

#include "lite/core/thread_pool.h"
#include "lite/ops/op_context.h"

namespace oarlock::runtime {

class Observer;

// Thrown when a device cannot do a run that the processor could. It is no Error, since the executor
// as a rule catches it and repeats the run without the device.
class DeviceFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What one step keeps for one session.
struct KernelState {
  virtual ~KernelState() = default;
};

// Memory for each of the pool's threads.
template <typename T>
struct PerThread {
  T* operator[](int thread) const { return reinterpret_cast<T*>(first + thread * stride); }

  std::byte* first;
  int64_t stride;
};

class KernelContext : public ops::OpContext {
 public:
  ThreadPool& pool() const { return pool_; }

  // One of the step's inputs.
  const Tensor& tensor(ir::ValueId value) const { return tensors_[value]; }

  // Calls `rule` as if for `node`, which the step absorbed; the step must have the inputs it reads.
  template <typename Rule>
  auto AsNode(const ir::Node& node, const Rule& rule) {
    const ir::Node* own = std::exchange(node_, &node);
    auto result = rule();
    node_ = own;  // Not needed after an Error, since each call sets it anew.
    return result;
  }

  // Aligned memory that may outlast the session, for packed weights. Requests in a row get
  // neighbouring addresses, so that a run reads its weights as one stream.
  virtual std::shared_ptr<void> AllocateWeights(int64_t size) = 0;

  // Uninitialised, aligned room for `count` elements for each thread, until the next call of this.
  // A thread gets the same addresses in every step, so they never have to leave its core's cache.
  template <typename T>
  PerThread<T> ThreadScratch(int64_t count) {
    const PerThread<std::byte> bytes = ThreadScratchBytes(CheckedMul(count, sizeof(T)));
    return {bytes.first, bytes.stride};
  }

  // This step's state in this session, made at the first call.
  template <typename T>
  T& State() {
    if (*state_ == nullptr) *state_ = std::make_unique<T>();
    return static_cast<T&>(**state_);
  }

  // The same for a state that the steps with one `key` share. Executor::Shrink() drops it.
  template <typename T>
  T& SharedState(const void* key) {
    std::unique_ptr<KernelState>& state = SharedSlot(key);
    if (state == nullptr) state = std::make_unique<T>();
    return static_cast<T&>(*state);
  }

  // Null unless the run is being watched.
  virtual Observer* observer() const = 0;

 protected:
  virtual std::unique_ptr<KernelState>& SharedSlot(const void* key) = 0;

  KernelContext(const Limits& limits, ThreadPool& pool) : OpContext(limits), pool_(pool) {}
  virtual PerThread<std::byte> ThreadScratchBytes(int64_t size) = 0;

  ThreadPool& pool_;
  std::unique_ptr<KernelState>* state_ = nullptr;
};

// Called as a reference kernel is (see op_context.h), but it may allocate when it is not computing
// and in its first run. A step that is sized during the run gets only the computing call. Sessions
// on several threads share one Kernel.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void Run(KernelContext& op) const = 0;
};

}  // namespace oarlock::runtime
