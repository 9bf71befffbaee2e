// The attributes and the weight list of `rnn`, for every kernel that computes it.
//
// Input is [steps, batch, width] and Out is [steps, batch, directions * hidden]. PreState and State
// hold h, and for an LSTM then c, each [layers * directions, batch, hidden]. A step at or past a
// sequence's SequenceLength gives zeros and leaves its state alone, in both directions.
//
// With a = x * input_weight' + input_bias and b = h * hidden_weight' + hidden_bias, cut into gates:
//   LSTM  i, f, g, o = a + b;  c = sigmoid(f) * c + sigmoid(i) * tanh(g);  h = sigmoid(o) * tanh(c)
//   GRU   r, z = sigmoid(a + b);  h = z * h + (1 - z) * tanh(a[2] + r * b[2])
#pragma once

#include "lite/ops/op_context.h"

namespace oarlock::ops {

enum class RnnMode : uint8_t { kLstm, kGru, kTanh, kRelu };

// Positions in WeightList.
struct RnnWeights {
  int64_t input_weight;   // [gates * hidden, the layer's input width]
  int64_t hidden_weight;  // [gates * hidden, hidden]
  int64_t input_bias;     // [gates * hidden]
  int64_t hidden_bias;    // [gates * hidden]
};

struct RnnAttrs {
  explicit RnnAttrs(ir::DictionaryAttribute attrs);

  int64_t gates() const { return mode == RnnMode::kLstm ? 4 : mode == RnnMode::kGru ? 3 : 1; }
  int64_t states() const { return mode == RnnMode::kLstm ? 2 : 1; }
  int64_t cells() const { return layers * directions; }
  // Of cell layer * directions + direction. All the matrices come before all the biases.
  RnnWeights WeightsOf(int64_t cell) const {
    return {2 * cell, 2 * cell + 1, 2 * (cells() + cell), 2 * (cells() + cell) + 1};
  }

  RnnMode mode;
  int64_t layers;
  int64_t directions;
  int64_t hidden;
};

// Checks the shapes of Input, PreState, WeightList and SequenceLength.
void CheckRnnInputs(const OpContext& op, const RnnAttrs& attrs);

}  // namespace oarlock::ops
