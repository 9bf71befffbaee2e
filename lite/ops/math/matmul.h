// The geometry of matrix products.
#pragma once

#include <cstdint>

#include "lite/core/shape.h"
#include "lite/ir/graph.h"

namespace oarlock::ops {

// For each index of `batch`, an m by k matrix of X times a k by n matrix of Y.
struct MatmulGeometry {
  Shape x_batch;  // Both are padded with ones to the rank of `batch`; see BroadcastStrides().
  Shape y_batch;
  Shape batch;
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
  bool transpose_x = false;  // X's matrices are stored as k by m.
  bool transpose_y = false;  // Y's are stored as n by k.
  Shape out;
};

// For a matmul_v2 or mul node. Shapes that do not fit are an Error.
MatmulGeometry ParseMatmul(const ir::Node& node, const Shape& x, const Shape& y);

}  // namespace oarlock::ops
