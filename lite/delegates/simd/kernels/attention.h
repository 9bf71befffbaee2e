// The loops of attention over one panel of queries. A panel has a lane for each query, so a row of
// it holds one key's scores, or one feature, for all of them. Its width is one to three vectors.
#pragma once

#include <cstdint>

#include "lite/delegates/simd/kernels/thin_products.h"
#include "lite/ops/layers/attention.h"

namespace oarlock::simd {

// Gives `left` times `panel` as the panel `out`. If there are `factors`, one for each lane, it adds
// the product to what `out` holds times those.
void MultiplyPanel(const Matrix& left, const float* panel, int64_t width, const float* factors,
                   float* out);

// A step's operand. The values for key k start at data + (offsets[k] - first_offset) * stride.
struct ScoreOperand {
  const float* data;
  const int64_t* offsets;
  int64_t first_offset;
  int64_t stride;
  bool varies;  // If not, one value serves all the queries.
};
void ApplyScoreStep(ops::ScoreStep step, float fill, const ScoreOperand& operand, float* scores,
                    int64_t keys, int64_t width);

// One value for each lane.
struct RunningSoftmax {
  float* largest;  // The score. It starts at minus infinity.
  float* sums;     // Of e^(score - largest). They start at 0.
  float* factors;  // By which the last update shrank the earlier terms.
};
// Takes in the scores of some more keys, and replaces each with e^(score - largest).
void UpdateSoftmax(const RunningSoftmax& state, float* scores, int64_t keys, int64_t width);

}  // namespace oarlock::simd
