// The makers of the kernels that work on whole float32 tensors. Unless it says otherwise, each has
// the slots of the op that it replaces.
#pragma once

#include <algorithm>
#include <memory>

#include "lite/delegates/simd/kernels/rows.h"
#include "lite/delegates/simd/layers/post_op_list.h"
#include "lite/ops/common/broadcast.h"
#include "lite/runtime/kernel.h"

namespace oarlock::simd {

using KernelPtr = std::shared_ptr<const runtime::Kernel>;

// Into how many tasks to cut `work` multiplications. A task must outweigh the microsecond that it
// takes to hand it to another thread.
inline int64_t TaskCount(const runtime::KernelContext& op, int64_t work) {
  constexpr int64_t kLeastWork = 48 * 1024;
  const int64_t threads = op.pool().size();
  return threads == 1 ? 1 : std::clamp<int64_t>(work / kLeastWork, 1, 4 * threads);
}

// Calls run(first, count) in parallel over ranges of `total` items, which cost `cost` each.
template <typename Run>
void ForRanges(runtime::KernelContext& op, int64_t total, int64_t cost, const Run& run) {
  const int64_t tasks = std::min(total, TaskCount(op, total * cost));
  op.pool().For(tasks, [&](int64_t task, int /*thread*/) {
    const int64_t first = total * task / tasks;
    run(first, total * (task + 1) / tasks - first);
  });
}

void RunBinary(runtime::KernelContext& op, BinaryKind kind, const ops::Broadcast& shapes,
               const float* x, const float* y, const Sink& sink);

// X -> Out. The post-ops here have no residual.
KernelPtr MakeMap(PostOpList post_ops);
// X, Y -> Out.
KernelPtr MakeBinary(BinaryKind kind, int64_t axis, bool channels_last, PostOpList post_ops);
// For matmul_v2 and mul. If `weights` is given it is Y, a matrix, which the step then lacks; only
// then may there be a bias, with one value for each column.
KernelPtr MakeMatmul(ir::Node node, ConstantPtr weights, const Constant* bias, PostOpList post_ops);
KernelPtr MakeSoftmax(int64_t axis);
KernelPtr MakeLayerNorm();
// `weights` is the WeightList, which the step lacks.
KernelPtr MakeRnn(const ir::Node& node, std::vector<ConstantPtr> weights);

// X -> Out, with the axes permuted.
KernelPtr MakeTranspose(const Shape& permutation);
// X -> Out, a view of a channels-last image with the channels-first shape, for ops that read only
// that.
KernelPtr MakeShapeView();

}  // namespace oarlock::simd
