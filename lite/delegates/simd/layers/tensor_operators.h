// The makers of the operators that work on whole float32 tensors. Unless it says otherwise, each
// has the slots of the op that it replaces. One that takes Sources reads its data from those, and
// gives Out.
#pragma once

#include <vector>

#include "lite/delegates/simd/layers/operator.h"
#include "lite/delegates/simd/layers/post_op_list.h"
#include "lite/delegates/simd/layers/source.h"

namespace oarlock::simd {

// Stores the value. If its elements already lie in order, nothing is copied.
OperatorPtr MakeCopy(Source source);
// Gives the value's shape with elements that must not be read. The source keeps the size.
OperatorPtr MakeShapeView(Source source);
// For concat and stack. The parts have one rank, and `axis` is within the result's.
OperatorPtr MakeJoin(std::vector<Source> parts, int axis, bool stacks, bool gives_image);
OperatorPtr MakePad(ir::Node node, Source source, bool gives_image);
OperatorPtr MakeRoll(ir::Node node, Source source, bool gives_image);
// For gather and index_select.
OperatorPtr MakeGather(ir::Node node);
// X -> Out, where X is the result of MakeArgMax()'s layer. The step has the attributes of arg_max.
OperatorPtr MakeIndices();

// Q, K and V are the first sources. The others are the steps' operands, as far as those are float32
// values. With `swaps_heads`, Out has the result's axes 1 and 2 exchanged.
OperatorPtr MakeAttention(ir::Node node, std::vector<Source> sources, bool swaps_heads);

OperatorPtr MakeSoftmax(int64_t axis);
// For layer_norm, which `centres`, and rms_normalize.
OperatorPtr MakeLayerNorm(bool centres);
// For group_norm, and for instance_norm if `groups` is 0. X and Y are images if `on_images`.
OperatorPtr MakeGroupNorm(int64_t groups, bool on_images, PostOpList post_ops);

// For the reduce ops, of X or its image. The result of an image that keeps its axes is an image.
OperatorPtr MakeReduce(const ir::Node& node, bool of_image);
// For arg_max and top_k_v2, along the last axis.
OperatorPtr MakeRowArgMax();
OperatorPtr MakeTopK();

// `image` is the source of the image of X.
OperatorPtr MakeGridSampler(Source image, bool gives_image);
// X and Out are images.
OperatorPtr MakeRoiAlign();
// Input, Offset, Mask and Output are images. The step lacks the filter, which has one group.
OperatorPtr MakeDeformableConv(const ir::Node& node, ConstantPtr filter, PostOpList post_ops);

// `weights` is the WeightList, which the step lacks.
OperatorPtr MakeRnn(const ir::Node& node, std::vector<ConstantPtr> weights);

}  // namespace oarlock::simd
