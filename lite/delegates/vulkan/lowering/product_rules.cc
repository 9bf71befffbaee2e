// Matrix products and attention.
#include <algorithm>

#include "lite/delegates/vulkan/failure.h"
#include "lite/delegates/vulkan/lowering/lowering.h"
#include "lite/delegates/vulkan/lowering/products.h"
#include "lite/delegates/vulkan/lowering/rules.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/layers/attention.h"
#include "lite/ops/math/matmul.h"

namespace oarlock::vulkan {
namespace {

Shape Matrices(Shape batch, int64_t rows, int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

Shape BatchOf(const Shape& matrices) { return matrices.Slice(0, matrices.rank() - 2); }

View Transposed(const View& matrices) {
  Shape order = RowMajor(matrices.rank());
  std::swap(order[order.rank() - 2], order[order.rank() - 1]);
  return matrices.Permuted(order);
}

// Two coordinates for the batch, and then the row and the column.
Coordinates MatrixCoordinates(int rank) {
  const Shape axes = RowMajor(rank);
  const int last_of_batch = std::max(rank - 3, 0);
  return {
      axes.Slice(0, last_of_batch), axes.Slice(last_of_batch, rank - 2), {rank - 2}, {rank - 1}};
}

View ReadMatrices(Lowering& lowering, std::string_view slot, const Shape& batch, int64_t rows,
                  int64_t columns, bool is_transposed) {
  const View stored = lowering.Read(slot);
  if (!is_transposed) return lowering.Reshape(stored, Matrices(batch, rows, columns));
  return Transposed(lowering.Reshape(stored, Matrices(batch, columns, rows)));
}

// The right operand of a product, as Multiply() wants it.
View ReadRight(Lowering& lowering, const ops::MatmulGeometry& g, bool is_shared) {
  const int64_t pitch = WholeVectors(g.n);
  const Constant* constant = lowering.graph().ConstantOf(lowering.node().Input("Y"));
  if (constant != nullptr && is_shared) {
    const auto pack = [=] {
      const std::vector<float> plain = constant->ToFloats();
      std::vector<float> packed(g.k * pitch);
      for (int64_t k = 0; k < g.k; ++k) {
        for (int64_t n = 0; n < g.n; ++n) {
          packed[k * pitch + n] = plain[g.transpose_y ? n * g.k + k : k * g.n + n];
        }
      }
      return packed;
    };
    return lowering.AddWeights({&lowering.node(), 0}, {g.k, pitch}, /*is_wide=*/false, pack)
        .Sliced(1, 0, g.n);
  }
  const Shape batch = is_shared ? Shape{} : g.batch;
  const View y = ReadMatrices(lowering, "Y", is_shared ? batch : g.y_batch, g.k, g.n, g.transpose_y)
                     .Broadcast(Matrices(batch, g.k, g.n));
  if (lowering.IsPacked(y, MatrixCoordinates(y.rank()))) return y;
  const View copy = lowering.NewTensor(Matrices(batch, g.k, pitch), RowMajor(y.rank()))
                        .Sliced(y.rank() - 1, 0, g.n);
  lowering.StoreIn(Builder::Elementwise(y), copy);
  return copy;
}

void LowerMatmul(Lowering& lowering) {
  const ir::Node& node = lowering.node();
  ops::MatmulGeometry g =
      ops::ParseMatmul(node, lowering.InputShape("X"), lowering.InputShape("Y"));
  // With the model's own axes, a bias can become a post-op.
  if (node.Is("mul") && g.out.back() == g.n) {
    g.x_batch = g.batch = BatchOf(g.out);
    g.m /= g.batch.size();
  }
  const Shape shape = Matrices(g.batch, g.m, g.n);
  const Shape order = RowMajor(shape.rank());
  const Coordinates coordinates = MatrixCoordinates(shape.rank());
  const View x = PackedIfWorthIt(lowering,
                                 ReadMatrices(lowering, "X", g.x_batch, g.m, g.k, g.transpose_x)
                                     .Broadcast(Matrices(g.batch, g.m, g.k)),
                                 coordinates, order);
  // If all the matrices have one right operand, their rows are those of a single product.
  const bool is_shared = g.y_batch.size() == 1;
  const View y = ReadRight(lowering, g, is_shared);
  const Place left = lowering.PlaceOf(x, coordinates);
  const Place right = lowering.PlaceOf(y, MatrixCoordinates(y.rank()));
  const int outer = Narrow(Extent(shape, coordinates[0]));
  const int inner = Narrow(Extent(shape, coordinates[1]));

  ProductParams params = PlainProduct(is_shared ? g.batch.size() * g.m : g.m, g.n, g.k);
  params.window.source_size = params.positions = {is_shared ? inner : 1, Narrow(g.m)};
  if (!is_shared) {
    params.layers = {outer, inner, 1};
    params.left_steps = {left.strides[0], left.strides[1]};
    params.right_steps = {right.strides[0], right.strides[1]};
    params.result_steps[0] = {1, 0, 0, 0};
    params.result_steps[1] = {0, 1, 0, 0};
  }
  lowering.Give(Multiply(
      lowering, {0, "matmul", shape, order, coordinates, {{x, left}, {y, right}}}, params));
}

std::string DeclineAttention(const NodeView& view) {
  const ops::Ints steps = view.Attr<std::vector<int64_t>>("steps", {});
  const auto reshapes = std::ranges::count(steps, static_cast<int>(ops::ScoreStep::kReshape));
  return std::ssize(steps) - reshapes + 3 <= kMostOperands ? "" : "it has too many masks";
}

PostOp ScorePostOp(ops::ScoreStep step, float fill) {
  if (step == ops::ScoreStep::kAdd) return {kAdd};
  if (step == ops::ScoreStep::kMultiply) return {kMultiply};
  if (step == ops::ScoreStep::kDivide) return {kDivide};
  return {kReplace, 0, fill, step == ops::ScoreStep::kHide ? 1.0F : 0.0F};
}

ops::AttentionGeometry AttentionGeometryOf(Lowering& lowering) {
  ops::OpContext& op = lowering.op();
  std::vector<Tensor> inputs = {op.Input("Q"), op.Input("K"), op.Input("V")};
  for (const Tensor& operand : op.Inputs("Operands")) inputs.push_back(operand);
  return ops::AttentionGeometryOf(op, inputs);
}

void LowerAttention(Lowering& lowering) {
  const ops::AttentionGeometry g = AttentionGeometryOf(lowering);
  if (!g.is_regular) GiveUp("an attention op broadcasts its scores");
  const Shape& scores = g.scores[0];
  const Shape batch = BatchOf(scores);
  const Coordinates coordinates = MatrixCoordinates(scores.rank());
  const int64_t width = g.out.back();
  const View k = lowering.Read("K");
  const View v = lowering.Read("V").Broadcast(Matrices(BatchOf(g.out), g.keys, width));

  Work work{kAttention, "attention", scores, {}, coordinates};
  for (const View& operand :
       {lowering.Read("Q").Broadcast(Matrices(batch, g.queries, g.depth)),
        (g.keys_transposed ? Transposed(k) : k).Broadcast(Matrices(batch, g.keys, g.depth)),
        lowering.Reshape(v, Matrices(batch, g.keys, width))}) {
    const View fitted = lowering.Fitted(operand, coordinates);
    work.operands.push_back({fitted, lowering.PlaceOf(fitted, coordinates)});
  }
  for (int i = 0; i < g.step_count; ++i) {
    if (g.steps[i] == ops::ScoreStep::kReshape) continue;
    const View operand =
        lowering.Read(lowering.node().Inputs("Operands")[i].value).Broadcast(g.scores[i + 1]);
    lowering.Apply(work, ScorePostOp(g.steps[i], g.fills[i]),
                   lowering.Fitted(lowering.Reshape(operand, scores), coordinates));
  }
  work.SetParams(AttentionParams{Narrow(g.depth), Narrow(width), g.scale, Narrow(g.LastKey(0))});
  work.group_count =
      batch.size() * DivideUp(g.queries, kQueriesInGroup) * DivideUp(width, kWidthInGroup);

  // A model goes on to put each query's heads side by side, which then moves nothing.
  Shape order = RowMajor(scores.rank());
  if (order.rank() >= 3) std::swap(order[order.rank() - 3], order[order.rank() - 2]);
  const View out = lowering.NewTensor(Matrices(batch, g.queries, width), order);
  lowering.Emit(work, out.memory, lowering.PlaceOf(out, coordinates));
  lowering.Give(out);
}

}  // namespace

std::span<const Rule> ProductRules() {
  static constexpr Rule kRules[] = {
      {"matmul_v2", {"X Y"}, LowerMatmul},
      {"mul", {"X Y"}, LowerMatmul},
      {"scaled_attention", {"Q K V"}, LowerAttention, DeclineAttention},
  };
  return kRules;
}

}  // namespace oarlock::vulkan
