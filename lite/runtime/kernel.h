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
