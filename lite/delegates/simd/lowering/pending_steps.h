#pragma once

#include <optional>
#include <vector>

#include "lite/delegates/simd/layers/chain.h"
#include "lite/runtime/plan.h"

namespace oarlock::simd {

// A layer, with what its step needs to know about it.
struct PendingLayer {
  FusedLayer fused;
  std::vector<ir::ValueId> reads;  // Besides the image before it.
  ir::ValueId out = ir::kNoValue;
  std::vector<int> replaces;
};

// A step, or layers in a row of which each alone reads the one before. The row may still grow.
struct PendingSteps {
  std::optional<runtime::Step> step;  // Without its kernel.
  OperatorPtr runs;                   // For `step`; null for its reference kernel.

  ir::ValueId input = ir::kNoValue;
  std::vector<PendingLayer> layers;
  ir::ValueId mean = ir::kNoValue;  // Of the last image.
  EmptyMean empty_mean = EmptyMean::kError;
  std::vector<int> mean_replaces;
  // If all that it does is to resize or concatenate images, those.
  std::vector<ConcatInput> joined;
};

// Appends the finished steps. A row of layers is cut into chains where its images are smallest,
// since those are the ones that go through memory.
void AppendSteps(PendingSteps pending, const ir::Graph& graph, const Settings& settings,
                 std::vector<runtime::Step>& steps);

}  // namespace oarlock::simd
