// Rounding a layer's weights so that its results change least.
#pragma once

#include <vector>

#include "lite/quantize/grid.h"
#include "lite/quantize/statistics.h"

namespace oarlock::quantize {

struct RoundedLayer {
  ConstantPtr levels;         // Int8, as WeightOf() lays it out.
  std::vector<float> scales;  // What a level of 1 stands for, in each output channel.
  std::vector<float> bias;    // Empty for a table.
};

// For an input that is equalised as `grid` says. Each weight's error is made up for, as far as it
// can be, by the weights of like inputs that are rounded after it. The bias makes up for the mean
// of what is left. Without `patches`, each weight goes to its nearest level.
RoundedLayer RoundLayer(const Layer& layer, const Grid& grid, const PatchStatistics* patches);

}  // namespace oarlock::quantize
