// Recurrent layers: `rnn` over padded batches, and lstm and gru over LoD sequences.
#include "lite/ops/layers/rnn.h"

#include <algorithm>
#include <cmath>

#include "lite/ops/common/layout.h"
#include "lite/ops/common/lod.h"
#include "lite/ops/common/matrix_product.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

RnnMode ReadMode(std::string_view name) {
  if (name == "LSTM") return RnnMode::kLstm;
  if (name == "GRU") return RnnMode::kGru;
  if (name == "RNN_TANH") return RnnMode::kTanh;
  if (name == "RNN_RELU") return RnnMode::kRelu;
  Unsupported("the mode {} is not known", name);
}

// Sets each row of `out` to row * weight' + bias.
template <typename T>
class Projection {
 public:
  Projection(OpContext& op, const Tensor& weight, const Tensor& bias)
      : outputs_(weight.shape[0]),
        inputs_(weight.shape[1]),
        transposed_(op.Scratch<T>(weight.size()).data()),
        bias_(bias.data<T>()) {
    TransposeMatrices(weight.data<T>(), 1, outputs_, inputs_, transposed_);
  }

  void Apply(const T* rows, int64_t count, T* out) const {
    for (int64_t i = 0; i < count; ++i) std::copy_n(bias_, outputs_, out + i * outputs_);
    AddProduct<T>({count, outputs_, inputs_}, {rows, inputs_}, {transposed_, outputs_},
                  {out, outputs_});
  }

 private:
  int64_t outputs_;
  int64_t inputs_;
  T* transposed_;
  const T* bias_;
};

// `a` and `b` are as in rnn.h.
template <typename T>
void StepCell(const RnnAttrs& attrs, const T* a, const T* b, T* h, T* c) {
  const int64_t n = attrs.hidden;
  for (int64_t i = 0; i < n; ++i) {
    const auto gate = [&](int64_t index) { return a[index * n + i] + b[index * n + i]; };
    switch (attrs.mode) {
      case RnnMode::kLstm:
        c[i] = Sigmoid(gate(1)) * c[i] + Sigmoid(gate(0)) * std::tanh(gate(2));
        h[i] = Sigmoid(gate(3)) * std::tanh(c[i]);
        break;
      case RnnMode::kGru: {
        const T z = Sigmoid(gate(1));
        h[i] = z * h[i] + (1 - z) * std::tanh(a[2 * n + i] + Sigmoid(gate(0)) * b[2 * n + i]);
        break;
      }
      case RnnMode::kTanh:
        h[i] = std::tanh(gate(0));
        break;
      case RnnMode::kRelu:
        h[i] = std::max(gate(0), T{0});
        break;
    }
  }
}

// `h` and `c` hold the first states and receive the last.
template <typename T>
void RunLayers(OpContext& op, const RnnAttrs& attrs, const Tensor& x, T* h, T* c, Tensor& out) {
  const int64_t steps = x.shape[0];
  const int64_t batch = x.shape[1];
  const int64_t n = attrs.hidden;
  const int64_t width = attrs.gates() * n;
  const TensorList weights = op.Inputs("WeightList");
  const Tensor* length_tensor = op.OptionalInput("SequenceLength");
  const Ints lengths = length_tensor != nullptr ? StepCounts(op, *length_tensor, steps) : Ints{};
  T* a = op.Scratch<T>(CheckedMul(steps * batch, width)).data();
  T* b = op.Scratch<T>(batch * width).data();
  T* spare = op.Scratch<T>(attrs.layers > 1 ? out.size() : 0).data();
  const T* from = x.data<T>();
  for (int64_t layer = 0; layer < attrs.layers; ++layer) {
    T* to = (attrs.layers - layer) % 2 == 1 ? out.data<T>() : spare;
    std::fill_n(to, out.size(), T{0});
    for (int64_t direction = 0; direction < attrs.directions; ++direction) {
      const int64_t cell = layer * attrs.directions + direction;
      const RnnWeights at = attrs.WeightsOf(cell);
      Projection<T>(op, weights[at.input_weight], weights[at.input_bias])
          .Apply(from, steps * batch, a);
      const Projection<T> recurrent(op, weights[at.hidden_weight], weights[at.hidden_bias]);
      for (int64_t i = 0; i < steps; ++i) {
        const int64_t step = direction == 0 ? i : steps - 1 - i;
        recurrent.Apply(h + cell * batch * n, batch, b);
        for (int64_t item = 0; item < batch; ++item) {
          if (!lengths.empty() && step >= lengths[item]) continue;
          const int64_t state = (cell * batch + item) * n;
          const int64_t row = step * batch + item;
          StepCell(attrs, a + row * width, b + item * width, h + state, c + state);
          std::copy_n(h + state, n, to + (row * attrs.directions + direction) * n);
        }
      }
    }
    from = to;
  }
}

void Rnn(OpContext& op) {
  const RnnAttrs attrs(op.node().attrs);
  CheckRnnInputs(op, attrs);
  const Tensor& x = op.Input("Input");
  const TensorList first = op.Inputs("PreState");
  Tensor& out =
      op.Output("Out", x.dtype, {x.shape[0], x.shape[1], attrs.directions * attrs.hidden});
  Tensor& h = op.Output("State", x.dtype, first[0].shape, 0);
  Tensor& c = attrs.states() == 2 ? op.Output("State", x.dtype, first[0].shape, 1) : h;
  if (!MustFill(op, h)) return;
  VisitReal(x.dtype, [&]<typename T>() {
    std::copy_n(first[0].data<T>(), h.size(), h.data<T>());
    std::copy_n(first[attrs.states() - 1].data<T>(), c.size(), c.data<T>());
    RunLayers(op, attrs, x, h.data<T>(), c.data<T>(), out);
  });
}

// An activation that an attribute names, or in gru_unit numbers.
class GateActivation {
 public:
  GateActivation(const OpContext& op, Name attr, std::string_view fallback) {
    constexpr std::string_view kNames[] = {"identity", "sigmoid", "tanh", "relu"};
    if (const auto number = op.FindAttr(attr).As<ir::IntAttribute>()) {
      kind_ = number.value();
    } else {
      const std::string_view name = op.Attr<std::string>(attr, fallback);
      kind_ = name.empty() ? 0 : std::find(kNames, std::end(kNames), name) - kNames;
    }
    if (kind_ < 0 || kind_ >= std::ssize(kNames)) {
      Unsupported("the {} {} is not known", attr, ir::ToString(op.FindAttr(attr)));
    }
  }

  template <typename T>
  T operator()(T x) const {
    return kind_ == 0 ? x : kind_ == 1 ? Sigmoid(x) : kind_ == 2 ? std::tanh(x) : std::max(x, T{0});
  }

 private:
  int64_t kind_;
};

// The operands of lstm, gru and gru_unit, whose Input is already projected to the gates.
struct GateInputs {
  GateInputs(const OpContext& op, int64_t gates)
      : x(op.Input("Input")), weight(op.Input("Weight")) {
    RequireRank(x, 2, "Input");
    hidden = x.shape[1] / gates;
    Require(hidden > 0 && x.shape[1] % gates == 0, "{} columns do not divide into {} gates",
            x.shape[1], gates);
    RequireShape(weight, {hidden, x.shape[1]}, "Weight");
  }

  template <typename T>
  void Load(int64_t row, const T* bias, T* gates) const {
    const T* values = x.data<T>() + row * x.shape[1];
    for (int64_t i = 0; i < x.shape[1]; ++i) gates[i] = values[i] + (bias != nullptr ? bias[i] : 0);
  }

  const Tensor& x;
  const Tensor& weight;
  int64_t hidden;
};

// Calls `step(sequence, row, previous_row)` in the order of the recurrence. The previous row of a
// sequence's first step is -1.
template <typename Step>
void ForEachStep(const Sequences& sequences, bool reverse, Step step) {
  for (int64_t s = 0; s < sequences.count(); ++s) {
    int64_t previous = -1;
    for (int64_t i = 0; i < sequences.length(s); ++i) {
      const int64_t row = reverse ? sequences.end(s) - 1 - i : sequences.start(s) + i;
      step(s, row, previous);
      previous = row;
    }
  }
}

// The optional first states, one row for each sequence; zeros if there are none.
template <typename T>
MatrixRows<const T> FirstStates(OpContext& op, const Tensor* states, int64_t hidden) {
  if (states != nullptr) return {states->data<T>(), hidden};
  T* zeros = op.Scratch<T>(hidden).data();
  std::fill_n(zeros, hidden, T{0});
  return {zeros, 0};
}

// The gates are the candidate, input, forget and output. Peephole weights follow the bias.
void Lstm(OpContext& op) {
  const GateInputs in(op, 4);
  const int64_t n = in.hidden;
  const Sequences sequences(in.x, "Input");
  const bool peepholes = op.Attr<bool>("use_peepholes", true);
  const Tensor& bias = SizedInput(op, "Bias", (peepholes ? 7 : 4) * n);
  const Tensor* h0 = OptionalSizedInput(op, "H0", sequences.count() * n);
  const Tensor* c0 = OptionalSizedInput(op, "C0", sequences.count() * n);
  const GateActivation gate(op, "gate_activation", "sigmoid");
  const GateActivation cell(op, "cell_activation", "tanh");
  const GateActivation candidate(op, "candidate_activation", "tanh");
  Tensor& hidden_out = op.Output("Hidden", in.x.dtype, {in.x.shape[0], n});
  Tensor& cell_out = op.Output("Cell", in.x.dtype, hidden_out.shape);
  if (!MustFill(op, hidden_out)) return;
  VisitReal(in.x.dtype, [&]<typename T>() {
    const MatrixRows<T> h{hidden_out.data<T>(), n};
    const MatrixRows<T> c{cell_out.data<T>(), n};
    const auto first_h = FirstStates<T>(op, h0, n);
    const auto first_c = FirstStates<T>(op, c0, n);
    const T* b = bias.data<T>();
    T* g = op.Scratch<T>(4 * n).data();
    const auto step = [&](int64_t s, int64_t row, int64_t previous) {
      const T* last_c = previous < 0 ? first_c[s] : c[previous];
      in.Load(row, b, g);
      AddProduct<T>({1, 4 * n, n}, {previous < 0 ? first_h[s] : h[previous], 0},
                    {in.weight.data<T>(), 4 * n}, {g, 0});
      for (int64_t i = 0; i < n; ++i) {
        const auto open = [&](int64_t index, T state) {
          return gate(g[index * n + i] + (peepholes ? b[(index + 3) * n + i] * state : 0));
        };
        c[row][i] = candidate(g[i]) * open(1, last_c[i]) + last_c[i] * open(2, last_c[i]);
        h[row][i] = open(3, c[row][i]) * cell(c[row][i]);
      }
    };
    ForEachStep(sequences, op.Attr<bool>("is_reverse", false), step);
  });
}

// The gates are the update, reset and candidate. Despite its shape, Weight is a [hidden, 2 *
// hidden] matrix for the first two, followed by a square one.
struct GruCell : GateInputs {
  explicit GruCell(const OpContext& op)
      : GateInputs(op, 3),
        bias(OptionalSizedInput(op, "Bias", 3 * hidden)),
        gate(op, "gate_activation", "sigmoid"),
        candidate(op, "activation", "tanh"),
        origin_mode(op.Attr<bool>("origin_mode", false)) {}

  // Also leaves the activated gates in `g` and the reset state in `reset`.
  template <typename T>
  void Step(int64_t row, const T* last, T* g, T* reset, T* next) const {
    const int64_t n = hidden;
    Load(row, DataOrNull<T>(bias), g);
    AddProduct<T>({1, 2 * n, n}, {last, 0}, {weight.data<T>(), 2 * n}, {g, 0});
    std::transform(g, g + 2 * n, g, gate);
    for (int64_t i = 0; i < n; ++i) reset[i] = g[n + i] * last[i];
    T* fresh = g + 2 * n;
    AddProduct<T>({1, n, n}, {reset, 0}, {weight.data<T>() + 2 * n * n, n}, {fresh, 0});
    for (int64_t i = 0; i < n; ++i) {
      fresh[i] = candidate(fresh[i]);
      const T kept = origin_mode ? g[i] : 1 - g[i];
      next[i] = kept * last[i] + (1 - kept) * fresh[i];
    }
  }

  const Tensor* bias;
  GateActivation gate;
  GateActivation candidate;
  bool origin_mode;
};

void Gru(OpContext& op) {
  const GruCell cell(op);
  const int64_t n = cell.hidden;
  const Sequences sequences(cell.x, "Input");
  const Tensor* h0 = OptionalSizedInput(op, "H0", sequences.count() * n);
  Tensor& out = op.Output("Hidden", cell.x.dtype, {cell.x.shape[0], n});
  if (!MustFill(op, out)) return;
  VisitReal(out.dtype, [&]<typename T>() {
    const MatrixRows<T> h{out.data<T>(), n};
    const auto first = FirstStates<T>(op, h0, n);
    T* work = op.Scratch<T>(4 * n).data();
    const auto step = [&](int64_t s, int64_t row, int64_t previous) {
      cell.Step<T>(row, previous < 0 ? first[s] : h[previous], work, work + 3 * n, h[row]);
    };
    ForEachStep(sequences, op.Attr<bool>("is_reverse", false), step);
  });
}

void GruUnit(OpContext& op) {
  const GruCell cell(op);
  const int64_t n = cell.hidden;
  const Tensor& last = op.Input("HiddenPrev");
  RequireShape(last, {cell.x.shape[0], n}, "HiddenPrev");
  Tensor& gates = op.Output("Gate", last.dtype, cell.x.shape);
  Tensor& reset = op.Output("ResetHiddenPrev", last.dtype, last.shape);
  Tensor& out = op.Output("Hidden", last.dtype, last.shape);
  if (!MustFill(op, out)) return;
  VisitReal(out.dtype, [&]<typename T>() {
    for (int64_t row = 0; row < last.shape[0]; ++row) {
      cell.Step(row, last.data<T>() + row * n, gates.data<T>() + row * 3 * n,
                reset.data<T>() + row * n, out.data<T>() + row * n);
    }
  });
}

void GruUnitTypes(TypeContext& op) { op.AllOutputs({op.Input("HiddenPrev").dtype, 2}); }

// Each step of each sequence is multiplied by all the weight matrices.
double RecurrentCost(const CostContext& op) {
  double weights = 0;
  for (const ir::Operand& weight : op.node.Inputs(op.node.Is("rnn") ? "WeightList" : "Weight")) {
    const Shape shape = op.shape_of(weight.value);
    if (shape.rank() == 2) weights += static_cast<double>(shape.size());
  }
  const Shape x = AtLeastVector(op.Input("Input"));
  return 2 * weights * static_cast<double>(x.Product(0, x.rank() - 1));
}

}  // namespace

RnnAttrs::RnnAttrs(ir::DictionaryAttribute attrs)
    : mode(ReadMode(attrs.GetAttr<std::string>("mode", "RNN_TANH"))),
      layers(CheckedSize(attrs.GetAttr<int64_t>("num_layers", 1), 1, "num_layers")),
      directions(attrs.GetAttr<bool>("is_bidirec", false) ? 2 : 1),
      hidden(CheckedSize(attrs.GetAttr<int64_t>("hidden_size", 100), 1, "hidden_size")) {}

void CheckRnnInputs(const OpContext& op, const RnnAttrs& attrs) {
  const Tensor& x = op.Input("Input");
  RequireRank(x, 3, "Input");
  const TensorList states = op.Inputs("PreState");
  Require(states.size() == attrs.states(), "PreState must list {} tensors, not {}", attrs.states(),
          states.size());
  Require(op.OutputCount("State") <= attrs.states(), "State lists too many tensors");
  for (const Tensor& state : states) {
    RequireShape(state, {attrs.cells(), x.shape[1], attrs.hidden}, "PreState");
  }
  const TensorList weights = op.Inputs("WeightList");
  Require(weights.size() == 4 * attrs.cells(), "WeightList must list {} tensors, not {}",
          4 * attrs.cells(), weights.size());
  const int64_t rows = attrs.gates() * attrs.hidden;
  for (int64_t cell = 0; cell < attrs.cells(); ++cell) {
    const RnnWeights at = attrs.WeightsOf(cell);
    const int64_t width = cell < attrs.directions ? x.shape[2] : attrs.directions * attrs.hidden;
    RequireShape(weights[at.input_weight], {rows, width}, "an input weight");
    RequireShape(weights[at.hidden_weight], {rows, attrs.hidden}, "a hidden weight");
    RequireShape(weights[at.input_bias], {rows}, "an input bias");
    RequireShape(weights[at.hidden_bias], {rows}, "a hidden bias");
  }
  RequireInputSize(op, "SequenceLength", x.shape[1]);
}

std::span<const OpDef> RnnOps() {
  static constexpr OpDef kOps[] = {
      {"gru", "Input H0 Weight Bias; activation gate_activation is_reverse origin_mode", "Hidden",
       Gru, OfRank<2>, RecurrentCost, kLayer},
      {"gru_unit", "Input HiddenPrev Weight Bias; activation gate_activation origin_mode",
       "Gate ResetHiddenPrev Hidden", GruUnit, GruUnitTypes, RecurrentCost, kLayer},
      {"lstm",
       "Input H0 C0 Weight Bias; use_peepholes is_reverse gate_activation cell_activation "
       "candidate_activation",
       "Hidden Cell", Lstm, OfRank<2>, RecurrentCost, kLayer},
      {"rnn", "Input PreState WeightList SequenceLength; is_bidirec hidden_size num_layers mode",
       "Out State", Rnn, OfRank<3>, RecurrentCost, kLayer},
  };
  return kOps;
}

}  // namespace oarlock::ops
