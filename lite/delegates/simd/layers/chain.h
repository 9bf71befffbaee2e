#pragma once

#include <memory>
#include <vector>

#include "lite/delegates/simd/layers/image_layers.h"
#include "lite/delegates/simd/layers/operator.h"
#include "lite/delegates/simd/layers/post_op_list.h"

namespace oarlock::simd {

struct FusedLayer {
  LayerPtr layer;
  PostOpList post_ops;
};

// What the mean of an image with no pixels is: pool2d refuses it, and reduce_mean gives 0 / 0.
enum class EmptyMean : uint8_t { kError, kNan };

// Runs layers one after another, from the image `input` to the output "Out". Where the image
// between two layers is too large for the cache, only its latest rows ever exist. If the step has
// the output "Mean", that gets the mean pixel of each image of "Out"; with no layers, of `input`.
OperatorPtr MakeChain(ir::ValueId input, std::vector<FusedLayer> layers, EmptyMean empty_mean);

}  // namespace oarlock::simd
