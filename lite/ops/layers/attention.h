// scaled_attention is the graph's one attention op, which no file has: import and a pass make it.
//
//   Out = softmax(steps(scale * Q K^T)) V
//
// Q is [..., queries, depth], K is [..., keys, depth] and V is [..., keys, width]. The leading axes
// broadcast as in matmul_v2. The *steps* are what the model does to the scores before the softmax,
// in order. Each has one tensor in the slot Operands. With `broadcasts_sums`, a summed axis of
// one element is broadcast too, as in einsum.
#pragma once

#include <array>

#include "lite/ops/op_context.h"

namespace oarlock::ops {

enum class ScoreStep : uint8_t {
  // The operand of each of these is broadcast against the scores.
  kAdd,
  kMultiply,
  kDivide,
  kKeep,  // Where the operand is false, the step's number in `fills` replaces the score.
  kHide,  // The same where it is true.
  // The operand holds a shape, as for reshape2.
  kReshape,
};
inline constexpr int kMostScoreSteps = 6;

// A causal op hides from each query the keys after its own. If there are not as many queries as
// keys, they are lined up either at their first or at their last.
enum class Causal : uint8_t { kNo, kFromFirstKey, kToLastKey };

struct AttentionGeometry {
  // The last key that a query sees.
  int64_t LastKey(int64_t query) const {
    const Shape& last = scores[step_count];
    if (causal == Causal::kNo) return last.back() - 1;
    return query + (causal == Causal::kToLastKey ? last.back() - last[last.rank() - 2] : 0);
  }

  float scale = 1;
  Causal causal = Causal::kNo;
  bool keys_transposed = false;  // K is [..., depth, keys].
  int step_count = 0;
  std::array<ScoreStep, kMostScoreSteps> steps{};
  std::array<float, kMostScoreSteps> fills{};

  int64_t queries = 0;
  int64_t keys = 0;
  int64_t depth = 0;
  std::array<Shape, kMostScoreSteps + 1> scores;  // Before each step, and after the last.
  Shape out;
  // Each matrix of scores comes from one product, keeps its elements through the steps, and goes
  // into one product. Only then can the scores be computed a tile at a time.
  bool is_regular = false;
};

// Whether a step's operand is a condition or a shape, and no tensor of numbers to compute with.
bool IsPlainOperand(const ir::Node& node, size_t step);

template <typename T>
T AfterStep(ScoreStep step, T score, T operand, T fill) {
  if (step == ScoreStep::kAdd) return score + operand;
  if (step == ScoreStep::kMultiply) return score * operand;
  if (step == ScoreStep::kDivide) return score / operand;
  return (operand != 0) == (step == ScoreStep::kKeep) ? score : fill;
}

// `inputs` are Q, K, V and the operands. It reads the elements only of those that are shapes.
AttentionGeometry AttentionGeometryOf(OpContext& op, std::span<const Tensor> inputs);

// Does one thing after another, and holds all the scores in scratch memory.
void AttendStepByStep(OpContext& op, const AttentionGeometry& g, std::span<const Tensor> inputs,
                      Tensor& out);

}  // namespace oarlock::ops
