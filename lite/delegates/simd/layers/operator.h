#pragma once

#include <algorithm>
#include <memory>

#include "lite/delegates/simd/layers/work_split.h"
#include "lite/delegates/simd/settings.h"
#include "lite/runtime/kernel.h"

namespace oarlock::simd {

// What one step runs. It checks shapes, packs weights and shares the work among threads, and leaves
// the arithmetic to the vector kernels. It is called as a runtime::Kernel is.
class Operator {
 public:
  virtual ~Operator() = default;
  virtual void Run(runtime::KernelContext& op, const Settings& settings) const = 0;
};

using OperatorPtr = std::shared_ptr<const Operator>;

// Calls run(first, count) in parallel over ranges of `total` items, which cost `cost` each.
template <typename Run>
void ForRanges(runtime::KernelContext& op, int64_t total, int64_t cost, const Run& run) {
  const int64_t tasks = std::min(total, TaskCount(op.pool(), total * cost));
  op.pool().For(tasks, [&](int64_t task, int /*thread*/) {
    const int64_t first = total * task / tasks;
    run(first, total * (task + 1) / tasks - first);
  });
}

}  // namespace oarlock::simd
