#pragma once

#include "lite/ir/graph.h"

namespace oarlock::ops {

// The level of x is x * factor, held between `low` and `high` and rounded.
struct Quantizer {
  float factor;
  float low;
  float high;
  bool half_to_even;  // Otherwise halves go away from zero.
};

// Reads a quantize_levels node.
Quantizer QuantizerOf(const ir::Node& node);

}  // namespace oarlock::ops
