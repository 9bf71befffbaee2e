// LSTM and GRU layers. The inputs of all steps are multiplied at once, and the two directions
// run side by side.
#include "lite/ops/layers/rnn.h"

#include "lite/delegates/simd/kernels/rows.h"
#include "lite/delegates/simd/layers/matrix_product.h"
#include "lite/delegates/simd/layers/tensor_operators.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/common/lod.h"

namespace oarlock::simd {
namespace {

constexpr PostOp kAddInputSums{PostOp::kAddResidual};

class Rnn : public Operator {
 public:
  Rnn(const ir::Node& node, std::vector<ConstantPtr> weights)
      : attrs_(node.attrs),
        weights_(std::move(weights)),
        packed_(weights_.size()),
        narrow_(weights_.size()) {
    for (size_t i = 0; i < weights_.size(); ++i) {
      // Rounding errors would grow from step to step, so the state stays float32.
      const auto arithmetic = weights_[i]->shape().rank() == 2
                                  ? NarrowMatrix::ForWeights(*weights_[i], /*column_axis=*/0)
                                  : std::nullopt;
      if (arithmetic) narrow_[i].emplace(*arithmetic, weights_[i], 0);
    }
  }

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const Tensor& input = op.Input("Input");
    const ops::TensorList initial = op.Inputs("PreState");
    ops::RequireRank(input, 3, "Input");
    const int64_t steps = input.shape[0];
    const int64_t batch = input.shape[1];
    const Shape state_shape{attrs_.cells(), batch, attrs_.hidden};
    ops::Require(input.shape[2] == weights_[0]->shape()[1], "Input does not fit the weights {}",
                 weights_[0]->shape());
    ops::Require(initial.size() == attrs_.states(), "PreState must hold {} tensors",
                 attrs_.states());
    const float* in = input.data<float>();
    Tensor& out = op.Output("Out", input.dtype, {steps, batch, attrs_.directions * attrs_.hidden});
    std::array<float*, 2> states{};
    for (int64_t i = 0; i < attrs_.states(); ++i) {
      ops::RequireShape(initial[i], state_shape, "PreState");
      states[i] = op.Output("State", input.dtype, state_shape, i).data<float>();
      if (op.computing()) std::ranges::copy(initial[i].values<float>(), states[i]);
    }
    const Tensor* lengths = ops::OptionalSizedInput(op, "SequenceLength", batch);
    if (!op.computing()) return;
    const ops::Ints ends = lengths != nullptr ? ops::StepCounts(op, *lengths, steps) : ops::Ints{};
    if (out.size() == 0) return;
    settings.Report(attrs_.mode == ops::RnnMode::kLstm ? "lstm" : "gru");

    const int64_t gates = attrs_.gates() * attrs_.hidden;
    const int64_t sums_size = RoundUp(CheckedMul(steps, batch * gates), kCacheLine);
    float* sums = op.Scratch<float>(CheckedMul(attrs_.directions, sums_size)).data();
    float* spare = op.Scratch<float>(out.size()).data();
    for (int64_t layer = 0; layer < attrs_.layers; ++layer) {
      float* result = (attrs_.layers - layer) % 2 == 1 ? out.data<float>() : spare;
      std::array<Direction, 2> directions{};
      for (int64_t d = 0; d < attrs_.directions; ++d) {
        const int64_t cell = layer * attrs_.directions + d;
        const ops::RnnWeights w = attrs_.WeightsOf(cell);
        const int64_t state = cell * batch * attrs_.hidden;
        directions[d] = {
            .inputs =
                Product(op, in, steps * batch, w.input_weight, w.input_bias, sums + d * sums_size),
            .recurrence = Product(op, nullptr, batch, w.hidden_weight, w.hidden_bias, nullptr),
            .hidden = states[0] + state,
            .cell = states[1] != nullptr ? states[1] + state : nullptr};
      }
      if (const NarrowPanels* narrow = directions[0].recurrence.narrow)
        settings.Report(NameOf(narrow->arithmetic));
      RunLayer(op, directions, steps, ends, result);
      in = result;
    }
  }

 private:
  struct Direction {
    MatrixProduct inputs;
    MatrixProduct recurrence;
    float* hidden;
    float* cell;  // Null for a GRU.
  };

  MatrixProduct Product(runtime::KernelContext& op, const float* left, int64_t rows, int64_t weight,
                        int64_t bias, float* out) const {
    const int64_t columns = weights_[weight]->shape()[0];
    const int64_t depth = weights_[weight]->shape()[1];
    const float* padded_bias = packed_[bias].Get(op, Padded(columns), [&](float* floats) {
      std::ranges::copy(PaddedParts(weights_[bias].get(), 1, columns), floats);
    });
    MatrixProduct product{left, rows, depth, columns, nullptr, padded_bias, {out}};
    if (const std::optional<NarrowMatrix>& narrow = narrow_[weight]) {
      product.narrow = &narrow->Get(op);
    } else {
      product.packed = packed_[weight].Get(op, depth * Padded(columns), [&](float* floats) {
        PackWeights(op.pool(), *weights_[weight], /*transposed=*/true, floats);
      });
    }
    return product;
  }

  void RunLayer(runtime::KernelContext& op, const std::array<Direction, 2>& directions,
                int64_t steps, ops::Ints ends, float* out) const {
    const MatrixProduct& inputs = directions[0].inputs;
    const int64_t batch = directions[0].recurrence.rows;
    // A step fetches all its weights for a few rows.
    const int64_t work =
        steps * (batch + 4) * inputs.columns * std::min<int64_t>(attrs_.hidden, 4096);
    const int64_t threads =
        std::min<int64_t>(TaskCount(op.pool(), attrs_.directions * work), op.pool().size());
    const int64_t pieces = std::clamp<int64_t>(threads / attrs_.directions, 1, batch);
    const int64_t sweeps = attrs_.directions * pieces;
    // If no thread would stand by, each multiplies the inputs that it is about to read.
    const bool has_own_inputs = pieces == 1 && threads == op.pool().size() && threads <= sweeps;
    for (int64_t d = 0; d < attrs_.directions && !has_own_inputs; ++d) {
      directions[d].inputs.RunOnPool(op);
    }
    const auto memory =
        op.ThreadScratch<float>(CheckedMul(batch, 2 * attrs_.hidden + inputs.columns));
    op.pool().ForStretches(sweeps, static_cast<int>(threads), [&](Stretch& stretch) {
      do {
        const int64_t d = stretch.index() / pieces;
        const int64_t piece = stretch.index() % pieces;
        if (has_own_inputs) directions[d].inputs.Run();
        Sweep(directions[d], d == 1, steps, {batch * piece / pieces, batch * (piece + 1) / pieces},
              ends, out + d * attrs_.hidden, memory[stretch.thread()]);
      } while (stretch.Advance());
    });
  }

  // Takes some sequences of the batch through all the steps. What changes in each lies in `memory`
  // meanwhile, away from the cache lines of other threads.
  void Sweep(const Direction& given, bool backwards, int64_t steps, RowRange rows, ops::Ints ends,
             float* out, float* memory) const {
    Direction direction = given;
    MatrixProduct& recurrence = direction.recurrence;
    const int64_t batch = recurrence.rows;
    const int64_t gates = recurrence.columns;
    const int64_t size = attrs_.hidden;
    recurrence.sink.out = memory;
    recurrence.left = direction.hidden = memory + batch * gates;
    if (given.cell != nullptr) direction.cell = direction.hidden + batch * size;
    const auto copy_states = [&](const Direction& from, const Direction& to) {
      const int64_t first = rows.begin * size;
      std::copy_n(from.hidden + first, rows.size() * size, to.hidden + first);
      if (from.cell != nullptr) std::copy_n(from.cell + first, rows.size() * size, to.cell + first);
    };
    copy_states(given, direction);
    for (int64_t turn = 0; turn < steps; ++turn) {
      const int64_t step = backwards ? steps - 1 - turn : turn;
      const float* from_input = direction.inputs.sink.out + step * batch * gates;
      if (direction.cell != nullptr)
        recurrence.sink = {recurrence.sink.out, from_input, {{&kAddInputSums, 1}}};
      recurrence.Run(rows.begin, rows.size(), {0, gates});
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        float* hidden = direction.hidden + row * size;
        float* result = out + (step * batch + row) * attrs_.directions * size;
        const float* from_hidden = recurrence.sink.out + row * gates;
        if (!ends.empty() && step >= ends[row]) {
          std::fill_n(result, size, 0);
          continue;
        }
        if (direction.cell != nullptr) {
          LstmCell(from_hidden, direction.cell + row * size, hidden, size);
        } else {
          GruCell(from_input + row * gates, from_hidden, hidden, size);
        }
        std::copy_n(hidden, size, result);
      }
    }
    copy_states(direction, given);
  }

  ops::RnnAttrs attrs_;
  std::vector<ConstantPtr> weights_;
  std::vector<Packed> packed_;
  std::vector<std::optional<NarrowMatrix>> narrow_;
};

}  // namespace

OperatorPtr MakeRnn(const ir::Node& node, std::vector<ConstantPtr> weights) {
  return std::make_shared<Rnn>(node, std::move(weights));
}

}  // namespace oarlock::simd
