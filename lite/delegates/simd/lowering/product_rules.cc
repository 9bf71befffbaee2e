// Matrix products and attention.
#include <algorithm>

#include "lite/delegates/simd/layers/matmul.h"
#include "lite/delegates/simd/lowering/lowering.h"
#include "lite/delegates/simd/lowering/rules.h"
#include "lite/ops/layers/attention.h"
#include "lite/ops/math/einsum.h"

namespace oarlock::simd {
namespace {

// The constant that `add` adds to each row of `product`, or null.
const Constant* BiasOf(const NodeView& add, ir::ValueId product, int64_t columns) {
  if (!add.node.Is("elementwise_add")) return nullptr;
  const Constant* bias = add.Weights(add.node.Input("X") == product ? "Y" : "X");
  if (bias == nullptr || bias->shape().size() != columns) return nullptr;
  const int bias_rank = bias->shape().rank();
  const std::optional<int> rank = add.graph.TypeOf(product).rank;
  const auto axis = add.Attr<int64_t>("axis", -1);
  const bool ends_meet = bias_rank > 0 && bias_rank <= rank.value_or(1) &&
                         bias->shape().back() == columns &&
                         (axis == -1 || (rank && axis == *rank - bias_rank));
  return ends_meet ? bias : nullptr;
}

ir::ValueId FuseResidual(Lowering& lowering, ir::ValueId value, PostOpList& post_ops,
                         std::vector<ir::ValueId>& reads) {
  const ir::Node* add = lowering.Fusable(value);
  if (add == nullptr || !add->Is("elementwise_add") ||
      add->attrs.GetAttr<int64_t>("axis", -1) != -1)
    return value;
  const ir::ValueId other = add->Input(add->Input("X") == value ? "Y" : "X");
  const ir::Graph& graph = lowering.graph();
  if (lowering.IsToCome(other) || lowering.PostponedTerms(other) || lowering.IsOnlyImage(other) ||
      graph.TypeOf(other).rank != graph.TypeOf(value).rank) {
    return value;
  }
  post_ops.AppendResidual(reads.emplace_back(lowering.Plain(other)));
  return lowering.FusePostOps(lowering.Fuse(*add), post_ops);
}

void LowerMatmul(Lowering& lowering, const NodeView& view) {
  LowerProduct(lowering, view, view.Input("X"), nullptr);
}

// The labels of an einsum of two operands, by the part that each plays in a matrix product.
struct Contraction {
  // Empty if it is no such product, as when a label is repeated, or summed in one operand alone.
  static std::optional<Contraction> Of(const NodeView& view) {
    const std::span<const ir::Operand> operands = view.node.inputs;
    if (operands.size() != 2) return std::nullopt;
    const std::optional<int> x_rank = view.graph.TypeOf(operands[0].value).rank;
    const std::optional<int> y_rank = view.graph.TypeOf(operands[1].value).rank;
    if (!x_rank || !y_rank) return std::nullopt;
    const std::vector<Shape> labels = ops::EinsumLabels(view.node, std::array{*x_rank, *y_rank});
    Contraction c{labels[0], labels[1], labels[2]};
    for (const int64_t label : c.out) {
      const bool in_x = std::ranges::count(c.x, label) > 0;
      const bool in_y = std::ranges::count(c.y, label) > 0;
      (in_x && in_y ? c.batch : in_x ? c.rows : c.columns).push_back(label);
    }
    for (const int64_t label : c.x) {
      if (std::ranges::count(c.out, label) == 0 && std::ranges::count(c.y, label) == 1 &&
          std::ranges::count(c.summed, label) == 0)
        c.summed.push_back(label);
    }
    const int shared = c.batch.rank() + c.summed.rank();
    const bool fits = shared + c.rows.rank() == *x_rank && shared + c.columns.rank() == *y_rank &&
                      c.out.rank() > 0 && c.batch.rank() + 2 <= kMaxRank;
    return fits ? std::optional(c) : std::nullopt;
  }

  Shape x;
  Shape y;
  Shape out;
  Shape batch;
  Shape rows;
  Shape columns;
  Shape summed;
};

Shape Joined(std::initializer_list<Shape> lists) {
  Shape joined;
  for (const Shape& list : lists) {
    for (const int64_t label : list) joined.push_back(label);
  }
  return joined;
}

// The permutation that turns axes with the labels `from` into ones with the labels `to`.
Shape Order(const Shape& from, Shape to) {
  for (int64_t& label : to) label = std::ranges::find(from, label) - from.begin();
  return to;
}

std::string DeclineEinsum(const NodeView& view) {
  return Contraction::Of(view) ? "" : "it is not a product of two tensors";
}

void LowerEinsum(Lowering& lowering, const NodeView& view) {
  const Contraction c = Contraction::Of(view).value();
  std::vector<ir::ValueId> reads;
  EinsumParts parts{lowering.Read(view.node.inputs[0].value, reads),
                    lowering.Read(view.node.inputs[1].value, reads), c.batch.rank(),
                    c.summed.rank()};
  parts.x.AppendPermutation(Order(c.x, Joined({c.batch, c.rows, c.summed})));
  parts.y.AppendPermutation(Order(c.y, Joined({c.batch, c.summed, c.columns})));
  const ir::ValueId product = lowering.graph().AddValue("");
  lowering.AddStep("einsum", reads, product, MakeEinsum(std::move(parts)));
  Source result(product);
  result.AppendPermutation(Order(Joined({c.batch, c.rows, c.columns}), c.out));
  lowering.AddView(view.result(), {std::move(result)});
}

std::string DeclineAttention(const NodeView& view) {
  const std::span<const ir::Operand> inputs = view.node.inputs;
  const ops::Ints steps = view.Attr<std::vector<int64_t>>("steps", {});
  if (steps.size() > ops::kMostScoreSteps || inputs.size() != 3 + steps.size() ||
      inputs[0].slot.value() != "Q" || inputs[1].slot.value() != "K" ||
      inputs[2].slot.value() != "V") {
    return "it is malformed";
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    const ir::Type type = view.graph.TypeOf(inputs[3 + i].value);
    const bool is_condition = steps[i] != static_cast<int>(ops::ScoreStep::kReshape);
    if (!ops::IsPlainOperand(view.node, i) && !type.IsFloat())
      return delegates::CheckFloat("a mask", type);
    if (ops::IsPlainOperand(view.node, i) && is_condition && type.dtype != DataType::kBool)
      return "a condition is not known to be bool";
  }
  return "";
}

void LowerAttention(Lowering& lowering, const NodeView& view) {
  std::vector<ir::ValueId> reads;
  std::vector<Source> sources;
  for (size_t i = 0; i < view.node.inputs.size(); ++i) {
    const ir::ValueId value = view.node.inputs[i].value;
    if (i >= 3 && ops::IsPlainOperand(view.node, i - 3)) {
      reads.push_back(lowering.Plain(value));
    } else {
      sources.push_back(lowering.Read(value, reads));
    }
  }
  // The heads are as a rule put side by side again.
  ir::ValueId out = view.result();
  const ir::Node* next = lowering.Fusable(out);
  const bool swaps_heads =
      next != nullptr && next->Is("transpose2") && view.graph.TypeOf(out).rank == 4 &&
      Shape(next->attrs.GetAttr<std::vector<int64_t>>("axis", {})) == Shape{0, 2, 1, 3};
  if (swaps_heads) out = lowering.Fuse(*next);
  lowering.AddStep("attention", reads, out,
                   MakeAttention(view.node, std::move(sources), swaps_heads));
}

}  // namespace

void LowerProduct(Lowering& lowering, const NodeView& view, ir::ValueId input,
                  const LeftLevels* levels) {
  std::vector<ir::ValueId> reads;
  MatmulParts parts{view.node, lowering.Read(input, reads)};
  const Constant* weights = view.Weights("Y");
  const bool transposed = view.node.Is("matmul_v2") && view.Attr<bool>("trans_y", false);
  const int64_t columns =
      weights != nullptr && weights->shape().rank() == 2 ? weights->shape()[transposed ? 0 : 1] : 0;
  ir::ValueId out = view.result();
  std::string name = "matmul";
  // A single column would leave all other lanes of its panel idle.
  if (columns > 1) {
    if (levels != nullptr) parts.levels = *levels;
    const std::optional<Arithmetic> narrow =
        levels != nullptr
            ? lowering.IntegerArithmetic()
            : NarrowMatrix::ForFloats(lowering.settings(), *weights, transposed ? 0 : 1);
    parts.weights = lowering.shared_weights().Get(view.graph.values[view.Input("Y")].constant,
                                                  transposed, narrow);
    if (narrow) name += fmt::format("_{}", KindOf(narrow->terms));
    const ir::Node* next = lowering.Fusable(out);
    parts.bias = next != nullptr ? BiasOf({view.graph, *next}, out, columns) : nullptr;
    if (parts.bias != nullptr) out = lowering.Fuse(*next);
  } else {
    parts.y = lowering.Read(view.Input("Y"), reads);
  }
  out = FuseResidual(lowering, lowering.FusePostOps(out, parts.post_ops), parts.post_ops, reads);
  lowering.AddStep(name, reads, out, MakeMatmul(std::move(parts)));
}

std::span<const Rule> ProductRules() {
  static constexpr Rule kRules[] = {
      {"matmul_v2", {"X Y"}, nullptr, LowerMatmul},
      {"mul", {"X Y"}, nullptr, LowerMatmul},
      {"einsum", {"Operands"}, DeclineEinsum, LowerEinsum},
      {"scaled_attention", {"Q K V"}, DeclineAttention, LowerAttention},
  };
  return kRules;
}

}  // namespace oarlock::simd
