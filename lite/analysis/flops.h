#pragma once

#include <functional>

#include "lite/ir/graph.h"

namespace oarlock::analysis {

// The arithmetic of one call of a node whose shapes its kernel has accepted. A multiply-add counts
// as two, a pooled or reduced element as one, and any other computed element as one. Ops that only
// move data count nothing, and neither does a convolution's bias.
double Flops(const ir::Node& node, const std::function<Shape(ir::ValueId)>& shape_of);

}  // namespace oarlock::analysis
