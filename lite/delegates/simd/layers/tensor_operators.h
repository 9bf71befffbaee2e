// The makers of the operators that work on whole float32 tensors. Unless it says otherwise, each
// has the slots of the op that it replaces.
#pragma once

#include <vector>

#include "lite/delegates/simd/kernels/rows.h"
#include "lite/delegates/simd/layers/operator.h"
#include "lite/delegates/simd/layers/post_op_list.h"
#include "lite/ops/common/broadcast.h"

namespace oarlock::simd {

void RunBinary(runtime::KernelContext& op, const CacheBudgets& budgets, BinaryKind kind,
               const ops::Broadcast& shapes, const float* x, const float* y, const Sink& sink);

// X -> Out. The post-ops here have no residual.
OperatorPtr MakeMap(PostOpList post_ops);
// X, Y -> Out.
OperatorPtr MakeBinary(BinaryKind kind, int64_t axis, bool channels_last, PostOpList post_ops);
// For matmul_v2 and mul. If `weights` is given it is Y, a matrix, which the step then lacks; only
// then may there be a bias, with one value for each column.
OperatorPtr MakeMatmul(ir::Node node, ConstantPtr weights, const Constant* bias,
                       PostOpList post_ops);
OperatorPtr MakeSoftmax(int64_t axis);
OperatorPtr MakeLayerNorm();
// `weights` is the WeightList, which the step lacks.
OperatorPtr MakeRnn(const ir::Node& node, std::vector<ConstantPtr> weights);

// X -> Out, where X is the result of MakeArgMax()'s layer. The step has the attributes of arg_max.
OperatorPtr MakeIndices();

// X -> Out, with the axes permuted.
OperatorPtr MakeTranspose(const Shape& permutation);
// X -> Out, a view of a channels-last image with the channels-first shape, for ops that read only
// that.
OperatorPtr MakeShapeView();

}  // namespace oarlock::simd
