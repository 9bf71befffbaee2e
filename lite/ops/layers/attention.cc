#include "lite/ops/layers/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "lite/core/cancellation.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/common/matrix_product.h"
#include "lite/ops/families.h"
#include "lite/ops/layers/softmax.h"
#include "lite/ops/tensors/geometry.h"

namespace oarlock::ops {
namespace {

Shape BatchOf(const Shape& matrices) { return matrices.Slice(0, matrices.rank() - 2); }
int64_t RowsOf(const Shape& matrices) { return matrices[matrices.rank() - 2]; }

Shape Matrices(Shape batch, int64_t rows, int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

// Elements of T under a shape.
template <typename T>
struct Dense {
  const T* data;
  Shape shape;
};

template <typename T>
T* NewElements(OpContext& op, const Shape& shape) {
  CheckTensorSize(kDataTypeOf<T>, shape, op.limits());
  return op.Scratch<T>(shape.size()).data();
}

// A copy that is broadcast to `shape`.
template <typename T>
T* Expanded(OpContext& op, const Dense<T>& x, const Shape& shape) {
  T* copy = NewElements<T>(op, shape);
  CopyStrided(kDataTypeOf<T>, shape, x.data, BroadcastStrides(x.shape, shape), copy,
              shape.Strides());
  return copy;
}

template <typename T>
Dense<T> Transposed(OpContext& op, const Dense<T>& x) {
  const Shape batch = BatchOf(x.shape);
  T* copy = NewElements<T>(op, x.shape);
  if (x.shape.size() > 0) {
    TransposeMatrices(x.data, batch.size(), RowsOf(x.shape), x.shape.back(), copy);
  }
  return {copy, Matrices(batch, x.shape.back(), RowsOf(x.shape))};
}

template <typename T>
void Multiply(OpContext& op, Dense<T> x, Dense<T> y, const Shape& shape, T* out) {
  const Shape batch = BatchOf(shape);
  const int64_t m = RowsOf(shape);
  const int64_t n = shape.back();
  const int64_t k = x.shape.back() == 1 ? RowsOf(y.shape) : x.shape.back();
  if (shape.size() == 0) return;
  const auto widen = [&](Dense<T>& operand, const Shape& wide) {
    if (operand.shape != wide) operand = {Expanded(op, operand, wide), wide};
  };
  widen(x, Matrices(BatchOf(x.shape), m, k));
  widen(y, Matrices(BatchOf(y.shape), k, n));
  StridedWalk walk(batch, {BroadcastStrides(BatchOf(x.shape), batch),
                           BroadcastStrides(BatchOf(y.shape), batch)});
  for (; !walk.done(); walk.Next()) {
    for (int64_t i = 0; i < walk.length(); ++i, out += m * n) {
      MultiplyMatrices(m, n, k, x.data + (walk.offset(0) + i * walk.step(0)) * m * k,
                       y.data + (walk.offset(1) + i * walk.step(1)) * k * n, out);
    }
  }
}

template <typename T>
T* Scores(OpContext& op, const AttentionGeometry& g, const Dense<T>& q, const Dense<T>& k,
          std::span<const Tensor> operands) {
  T* scores = NewElements<T>(op, g.scores[0]);
  Multiply(op, q, g.keys_transposed ? k : Transposed(op, k), g.scores[0], scores);
  for (T& score : std::span(scores, g.scores[0].size())) score *= g.scale;
  for (int i = 0; i < g.step_count; ++i) {
    if (g.steps[i] == ScoreStep::kReshape) continue;
    const Shape& shape = g.scores[i + 1];
    if (shape.size() != g.scores[i].size()) scores = Expanded<T>(op, {scores, g.scores[i]}, shape);
    const Tensor& tensor = operands[i];
    const T* operand = ElementsAs<T>(op, tensor);
    for (StridedWalk walk(shape, {BroadcastStrides(tensor.shape, shape)}); !walk.done();
         walk.Next()) {
      for (int64_t j = 0; j < walk.length(); ++j) {
        T& score = scores[walk.position() + j];
        score =
            AfterStep<T>(g.steps[i], score, operand[walk.offset(0) + j * walk.step(0)], g.fills[i]);
      }
    }
  }
  return scores;
}

void Attention(OpContext& op) {
  std::array<Tensor, 3 + kMostScoreSteps> tensors;
  size_t count = 0;
  const auto add = [&](const Tensor& input) {
    Require(count < tensors.size(), "there are more than {} steps", kMostScoreSteps);
    tensors[count++] = {input.dtype, input.shape, input.bytes};
  };
  for (const Name slot : {"Q", "K", "V"}) add(op.Input(slot));
  for (const Tensor& operand : op.Inputs("Operands")) add(operand);
  const std::span<const Tensor> inputs(tensors.data(), count);
  DataType type = inputs[0].dtype;
  for (size_t i = 1; i < count; ++i) {
    if (i < 3 || (!IsPlainOperand(op.node(), i - 3) && inputs[i].rank() > 0))
      type = CommonType(type, inputs[i].dtype);
  }
  RequireReal(type);
  const AttentionGeometry g = AttentionGeometryOf(op, inputs);
  Tensor& out = op.Output("Out", type, g.out);
  if (MustFill(op, out)) AttendStepByStep(op, g, inputs, out);
}

void AttentionTypes(TypeContext& op) {
  Rank rank = LargerRank(op.Input("Q").rank, op.Input("K").rank);
  Dtype dtype = CommonDtype(CommonDtype(op.main().dtype, op.Input("K").dtype), op.Input("V").dtype);
  const Ints steps = op.IntsAttr("steps");
  const std::vector<ir::Type> operands = op.Inputs("Operands");
  for (size_t i = 0; i < std::min(steps.size(), operands.size()); ++i) {
    const ir::Type& operand = operands[i];
    const bool reshapes = steps[i] == static_cast<int>(ScoreStep::kReshape);
    rank = reshapes ? RankPlus(0, ElementCount(operand)) : LargerRank(rank, operand.rank);
    // A single number widens nothing.
    const Dtype wider = CommonDtype(dtype, operand.dtype);
    if (IsPlainOperand(op.node(), i) || operand.rank == 0 || wider == dtype) continue;
    dtype = operand.rank ? wider : std::nullopt;
  }
  op.AllOutputs({dtype, LargerRank(rank, op.Input("V").rank)});
}

double AttentionCost(const CostContext& op) {
  const Shape q = op.Input("Q");
  const Shape v = op.Input("V");
  if (q.rank() < 2 || v.rank() < 2 || v.back() == 0) return 0;
  const double scores = op.OutputSize() / static_cast<double>(v.back()) * RowsOf(v);
  return 2 * scores * static_cast<double>(q.back() + v.back());
}

}  // namespace

bool IsPlainOperand(const ir::Node& node, size_t step) {
  const Ints steps = node.attrs.GetAttr<std::vector<int64_t>>("steps", {});
  return step >= steps.size() || steps[step] >= static_cast<int>(ScoreStep::kKeep);
}

AttentionGeometry AttentionGeometryOf(OpContext& op, std::span<const Tensor> inputs) {
  const Shape& q = inputs[0].shape;
  const Shape& k = inputs[1].shape;
  const Shape& v = inputs[2].shape;
  Require(std::min({q.rank(), k.rank(), v.rank()}) >= 2, "Q, K and V must hold matrices");
  const auto causal = op.Attr<int64_t>("causal", 0);
  Require(causal >= 0 && causal <= static_cast<int>(Causal::kToLastKey), "causal is {}", causal);
  AttentionGeometry g{op.Attr<float>("scale", 1), static_cast<Causal>(causal),
                      op.Attr<bool>("keys_transposed", false)};
  g.queries = RowsOf(q);
  g.depth = q.back();
  g.keys = g.keys_transposed ? k.back() : RowsOf(k);
  const int64_t key_depth = g.keys_transposed ? RowsOf(k) : k.back();
  const auto fit = [&](int64_t a, int64_t b) {
    return a == b || (op.Attr<bool>("broadcasts_sums", false) && (a == 1 || b == 1));
  };
  Require(fit(g.depth, key_depth), "rows of {} values cannot be multiplied by columns of {}",
          g.depth, key_depth);
  g.scores[0] = Matrices(BroadcastShapes(BatchOf(q), BatchOf(k)).out, g.queries, g.keys);

  const Ints steps = op.IntsAttr("steps");
  const Floats fills = op.FloatsAttr("fills");
  const std::span<const Tensor> operands = inputs.subspan(3);
  Require(steps.size() == operands.size() && operands.size() <= kMostScoreSteps,
          "there must be one operand for each step, and at most {}", kMostScoreSteps);
  g.step_count = static_cast<int>(steps.size());
  for (int i = 0; i < g.step_count; ++i) {
    Require(steps[i] >= 0 && steps[i] <= static_cast<int>(ScoreStep::kReshape), "a step is {}",
            steps[i]);
    g.steps[i] = static_cast<ScoreStep>(steps[i]);
    g.fills[i] = i < std::ssize(fills) ? static_cast<float>(fills[i]) : 0;
    g.scores[i + 1] = g.steps[i] == ScoreStep::kReshape
                          ? ResolveDims(g.scores[i], Shape(op.IntValues(operands[i])))
                          : BroadcastShapes(g.scores[i], operands[i].shape).out;
  }

  const Shape& last = g.scores[g.step_count];
  Require(last.rank() >= 2 && fit(last.back(), RowsOf(v)), "the scores {} do not fit the values {}",
          last, v);
  const Shape batch = BroadcastShapes(BatchOf(last), BatchOf(v)).out;
  g.out = Matrices(batch, RowsOf(last), v.back());
  g.is_regular = g.depth == key_depth && last.back() == RowsOf(v) &&
                 last.size() == g.scores[0].size() && RowsOf(last) == g.queries &&
                 last.back() == g.keys && batch.size() == BatchOf(last).size();
  return g;
}

void AttendStepByStep(OpContext& op, const AttentionGeometry& g, std::span<const Tensor> inputs,
                      Tensor& out) {
  const Tensor& q = inputs[0];
  const Tensor& k = inputs[1];
  const Tensor& v = inputs[2];
  Compute<RealTypes>(op, q, out, [&]<typename T>(const T* queries, T* result) {
    T* scores =
        Scores<T>(op, g, {queries, q.shape}, {ElementsAs<T>(op, k), k.shape}, inputs.subspan(3));
    const Shape& shape = g.scores[g.step_count];
    const int64_t keys = shape.back();
    for (int64_t row = 0; row * keys < shape.size(); ++row) {
      T* weights = scores + row * keys;
      if (g.causal != Causal::kNo) {
        const int64_t seen = std::clamp<int64_t>(g.LastKey(row % RowsOf(shape)) + 1, 0, keys);
        std::fill(weights + seen, weights + keys, -std::numeric_limits<T>::infinity());
      }
      SoftmaxRow</*kLog=*/false>(weights, keys, 1, weights);
      if (row % 256 == 0) FailIfStopped();
    }
    Multiply<T>(op, {scores, shape}, {ElementsAs<T>(op, v), v.shape}, g.out, result);
  });
}

std::span<const OpDef> AttentionOps() {
  static constexpr OpDef kOps[] = {
      {"scaled_attention",
       "Q K V Operands; scale causal keys_transposed broadcasts_sums steps fills", "Out", Attention,
       AttentionTypes, AttentionCost},
  };
  return kOps;
}

}  // namespace oarlock::ops
