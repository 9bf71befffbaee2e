#pragma once

#include <optional>
#include <vector>

#include "lite/delegates/common/node_view.h"
#include "lite/delegates/simd/layers/source.h"

namespace oarlock::simd {

// A value that nodes make by only moving another's elements. No step computes it until one needs it
// stored.
struct PendingView {
  static constexpr int kLastAxis = -1;

  // Makes this the view of the node's output number `output`.
  void Append(const delegates::NodeView& view, int64_t output);
  // Whether its elements probably lie as those of an image do. It decides speed alone.
  bool ResemblesImage() const { return contiguous_axis ? contiguous_axis == 1 : from_image; }

  Source source;
  bool from_image = false;
  // The axis along which neighbours probably lie side by side. Only a run knows what a reshape
  // does.
  std::optional<int> contiguous_axis = kLastAxis;
  std::vector<int> nodes;  // Those that `source` stands for.
};

}  // namespace oarlock::simd
