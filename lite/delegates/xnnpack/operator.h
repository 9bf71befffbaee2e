// One XNNPACK operator as a step uses it.
#pragma once

#include <xnnpack.h>

#include <array>
#include <limits>
#include <memory>

#include "lite/ops/common/window.h"
#include "lite/runtime/kernel.h"

#if OARLOCK_XNNPACK_YEAR > 2022
#include "lite/delegates/xnnpack/adapter.h"
#endif

namespace oarlock::xnnpack {

void Check(xnn_status status);
// XNNPACK keeps a pointer for each tap of each output pixel, which counts as a tensor.
void CheckPointerTable(const ops::OpContext& op, const ops::WindowGeometry& g);

// What an operator is made with, whatever its kind.
struct OperatorOptions {
  // Bounds on the outputs, which stand for a fused relu or clip.
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();
  uint32_t flags = 0;
};

class Threads;

// An operator holds the addresses of its tensors beside its packed weights, so each session needs
// its own.
class Operator final : public runtime::KernelState {
 public:
  // Calls `create(xnn_operator_t*)` if `settings` has changed, then `setup(xnn_operator_t,
  // pthreadpool_t)` if a tensor has moved or has a new shape, and then runs the operator.
  // `settings` holds those arguments of `create` that depend on shapes. `y` is `x` if there is one
  // input.
  template <typename Create, typename Setup>
  static void Run(runtime::KernelContext& op, const Shape& settings, const Tensor& x,
                  const Tensor& y, const Tensor& out, const Create& create, const Setup& setup) {
    auto& self = op.State<Operator>();
    if (self.handle_ == nullptr || self.settings_ != settings) {
      self.Reset(op.pool());
      xnn_operator_t made = nullptr;
      Check(create(&made));
      self.handle_.reset(made);
      self.settings_ = settings;
    }
    const Binding binding{{x.bytes, y.bytes, out.bytes}, {x.shape, y.shape, out.shape}};
    if (binding != self.binding_) {
      self.binding_ = {};
      Check(setup(self.handle_.get(), self.threads()));
      self.binding_ = binding;
    }
    Check(xnn_run_operator(self.handle_.get(), self.threads()));
  }

 private:
  struct Delete {
    void operator()(xnn_operator_t handle) const { xnn_delete_operator(handle); }
  };
  struct Binding {
    std::array<const void*, 3> addresses{};
    std::array<Shape, 3> shapes;
    bool operator==(const Binding&) const = default;
  };

  void Reset(const ThreadPool& pool);
  pthreadpool_t threads() const;

  std::shared_ptr<Threads> threads_;  // Null for one thread.
  std::unique_ptr<xnn_operator, Delete> handle_;
  Shape settings_;
  Binding binding_;
};

}  // namespace oarlock::xnnpack
