// Choosing the numbers that an activation is rounded to.
//
// Paddle's quantize_linear has one range for a whole tensor, and the same on both sides of 0. The
// channels of real tensors differ a hundredfold in size and are often one-sided, so most would use
// few of the levels. *Equalisation* scales and shifts each channel to fill the range, and the
// layers that read the tensor undo that in their weights and biases.
#pragma once

#include <span>
#include <vector>

#include "lite/quantize/options.h"
#include "lite/quantize/statistics.h"

namespace oarlock::quantize {

// x * factor + offset is rounded to a multiple of range / 127.
struct Grid {
  // The one that changes nothing, for an input that is not rounded.
  explicit Grid(size_t channels) : factors(channels, 1), offsets(channels, 0) {}

  float range = 0;
  std::vector<float> factors;  // Positive.
  std::vector<float> offsets;  // Whole steps, so that 0 stays exact.
};

// The grid for which the readers' results have the least squared error, from rounding and clipping
// the tensor and from rounding their rescaled weights.
Grid ChooseGrid(const TensorStatistics& tensor, std::span<const Layer* const> readers,
                const Options& options);

}  // namespace oarlock::quantize
