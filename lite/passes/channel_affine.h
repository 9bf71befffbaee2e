#pragma once

#include <optional>
#include <vector>

#include "lite/ir/graph.h"

namespace oarlock::ir {

// y = x * factor + offset, with one pair for each channel or one for all.
struct ChannelAffine {
  std::vector<float> factors;
  std::vector<float> offsets;

  int64_t size() const { return static_cast<int64_t>(factors.size()); }
  // Makes this the map that applies `next` afterwards. `next` has this size or size 1.
  void Append(const ChannelAffine& next);
};

// What `node` does to its input `x`, a float32 NCHW image, if that is such a map with finite
// constant coefficients: batch norm, scale, or arithmetic with a constant.
std::optional<ChannelAffine> AsChannelAffine(const Graph& graph, const Node& node, ValueId x);

}  // namespace oarlock::ir
