#pragma once

#include <memory>
#include <vector>

#include "lite/delegates/simd/layers/image_layers.h"
#include "lite/delegates/simd/layers/tail.h"

namespace oarlock::simd {

struct Link {
  LayerPtr layer;
  Tail tail;
};

inline constexpr size_t kMostLinks = 8;

// Runs layers one after another, from the image `input` to the output "Out". Where the image
// between two layers is too large for the cache, only its latest rows ever exist. If the step has
// the output "Mean", that gets the mean pixel of each image of "Out"; with no links, of `input`.
std::shared_ptr<const runtime::Kernel> MakeChain(ir::ValueId input, std::vector<Link> links);

}  // namespace oarlock::simd
