// The ops that normalise, reduce or search tensors, and recurrent layers.
#include <algorithm>

#include "lite/delegates/simd/lowering/lowering.h"
#include "lite/delegates/simd/lowering/rules.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/layers/rnn.h"

namespace oarlock::simd {
namespace {

void LowerSoftmax(Lowering& lowering, const NodeView& view) {
  ir::ValueId x = view.Input("X");
  ir::ValueId out = view.result();
  auto axis = view.Attr<int64_t>("axis", -1);
  if (lowering.IsOnlyImage(x) && (axis == 1 || axis == -3)) {
    out = lowering.NewImage(out, lowering.FactsOf(x));
    x = lowering.Image(x);
    axis = 3;
  } else {
    x = lowering.Plain(x);
  }
  lowering.AddStep(view.graph.MakeNode("simd.softmax", {{"X", x}}, {{"Out", out}}),
                   MakeSoftmax(axis));
}

void LowerLayerNorm(Lowering& lowering, const NodeView& view) {
  lowering.AddStep(view.node.type.value(), lowering.WithPlainInputs(view.node),
                   MakeLayerNorm(view.node.Is("layer_norm")));
}

std::string DeclineGroupNorm(const NodeView& view) {
  if (ops::IsChannelsLast(view.node.attrs, "data_layout")) return "its channels are last";
  return view.Attr<int64_t>("groups", 0) > 0 ? "" : "it is malformed";
}

void LowerGroupNorm(Lowering& lowering, const NodeView& view) {
  const ir::ValueId x = view.Input("X");
  const bool as_image = lowering.HasImage(x);
  ir::Node node = lowering.WithPlainInputs(view.node, as_image ? "X" : "");
  PostOpList post_ops;
  const ir::ValueId out = lowering.FusePostOps(view.result(), post_ops);
  node.outputs[0].value = as_image ? lowering.NewImage(out, lowering.FactsOf(x)) : out;
  const int64_t groups = view.node.Is("group_norm") ? view.Attr<int64_t>("groups", 0) : 0;
  lowering.AddStep(view.node.type.value(), std::move(node),
                   MakeGroupNorm(groups, as_image, std::move(post_ops)));
}

bool IsSpatialMean(const NodeView& view) {
  const ops::Ints axes = view.Attr<std::vector<int64_t>>("dim", {});
  const auto has = [&](int axis) {
    return std::ranges::count(axes, axis) + std::ranges::count(axes, axis - 4) == 1;
  };
  return view.node.Is("reduce_mean") && view.TypeOf("X").rank == 4 &&
         view.node.inputs.size() == 1 && axes.size() == 2 && has(2) && has(3) &&
         !view.Attr<bool>("reduce_all", false);
}

// The chain that makes the image adds it up on the way.
void LowerSpatialMean(Lowering& lowering, const NodeView& view) {
  const bool keep = view.Attr<bool>("keep_dim", false);
  const ir::ValueId mean =
      lowering.AddMean(view.Input("X"), keep ? view.result() : ir::kNoValue, EmptyMean::kNan);
  if (keep) return;
  ir::Context& context = *view.graph.context;
  lowering.AddStep(view.graph.MakeNode("squeeze2", {{"X", mean}}, {{"Out", view.result()}},
                                       context.Dictionary({{"axes", context.Ints({1, 2})}})),
                   nullptr);
}

void LowerReduce(Lowering& lowering, const NodeView& view) {
  if (IsSpatialMean(view)) return LowerSpatialMean(lowering, view);
  const bool of_image = lowering.IsOnlyImage(view.Input("X"));
  ir::Node node = lowering.WithPlainInputs(view.node, of_image ? "X" : "");
  if (of_image && view.Attr<bool>("keep_dim", false))
    node.outputs[0].value = lowering.NewImage(view.result(), {});
  lowering.AddStep(view.node.type.value(), std::move(node), MakeReduce(view.node, of_image));
}

std::string DeclineLogicalReduce(const NodeView& view) {
  return view.TypeOf("X").dtype == DataType::kBool ? "" : "its input is not known to be bool";
}

bool IsAlongLastAxis(const NodeView& view) {
  const auto axis = view.Attr<int64_t>("axis", -1);
  const std::optional<int> rank = view.TypeOf("X").rank;
  return rank > 0 && (axis == -1 || axis == *rank - 1);
}

std::string DeclineArgMax(const NodeView& view) {
  const auto axis = view.Attr<int64_t>("axis", -1);
  const bool over_channels = view.TypeOf("X").rank == 4 && (axis == 1 || axis == -3);
  const bool fits = view.node.inputs.size() == 1 && !view.Attr<bool>("flatten", false) &&
                    (over_channels || IsAlongLastAxis(view));
  return fits ? "" : "it is not over the channels of an image, or along the last axis";
}

void LowerArgMax(Lowering& lowering, const NodeView& view) {
  if (IsAlongLastAxis(view))
    return lowering.AddStep("arg_max", lowering.WithPlainInputs(view.node), MakeRowArgMax());
  // The indices are found in the chain that makes the image, and then given their type and shape.
  const ir::ValueId image = lowering.AddUnnamedLayer(MakeArgMax(), view.Input("X"));
  ir::Node node = view.graph.MakeNode("simd.indices", {{"X", image}}, {{"Out", view.result()}},
                                      view.node.attrs);
  node.origin = view.node.origin;
  lowering.AddStep(std::move(node), MakeIndices());
}

std::string DeclineTopK(const NodeView& view) {
  return IsAlongLastAxis(view) && view.Attr<bool>("largest", true)
             ? ""
             : "it does not take the largest along the last axis";
}

void LowerTopK(Lowering& lowering, const NodeView& view) {
  lowering.AddStep("top_k", lowering.WithPlainInputs(view.node), MakeTopK());
}

std::string DeclineRnn(const NodeView& view) {
  const ops::RnnAttrs attrs(view.node.attrs);
  if (attrs.gates() == 1) return "it is neither an LSTM nor a GRU";
  const std::span<const ir::Operand> list = view.node.Inputs("WeightList");
  const auto shape_of = [&](int64_t index) {
    const Constant* weight = view.graph.ConstantOf(list[index].value);
    return weight != nullptr && weight->byte_size() > 0 ? weight->shape() : Shape{};
  };
  const int64_t gates = attrs.gates() * attrs.hidden;
  bool fits = std::ssize(list) == 4 * attrs.cells() && shape_of(0).rank() == 2;
  for (int64_t cell = 0; fits && cell < attrs.cells(); ++cell) {
    const ops::RnnWeights w = attrs.WeightsOf(cell);
    const int64_t width =
        cell < attrs.directions ? shape_of(0)[1] : attrs.directions * attrs.hidden;
    fits = shape_of(w.input_weight) == Shape{gates, width} &&
           shape_of(w.hidden_weight) == Shape{gates, attrs.hidden} &&
           shape_of(w.input_bias) == Shape{gates} && shape_of(w.hidden_bias) == Shape{gates};
  }
  return fits ? "" : "its weights are not constants of the usual shapes";
}

void LowerRnn(Lowering& lowering, const NodeView& view) {
  std::vector<ConstantPtr> weights;
  for (const ir::Operand& weight : view.node.Inputs("WeightList")) {
    weights.push_back(view.graph.values[weight.value].constant);
  }
  ir::Node node = view.node;
  std::erase_if(node.inputs, [](ir::Operand input) { return input.slot.value() == "WeightList"; });
  lowering.AddStep("rnn", lowering.WithPlainInputs(std::move(node)),
                   MakeRnn(view.node, std::move(weights)));
}

}  // namespace

std::span<const Rule> TensorRules() {
  constexpr Signature kNorm{.inputs = "X Scale? Bias?", .output = "Y"};
  static constexpr Rule kRules[] = {
      {"softmax", {"X"}, nullptr, LowerSoftmax},
      {"layer_norm", kNorm, nullptr, LowerLayerNorm},
      {"rms_normalize", kNorm, nullptr, LowerLayerNorm},
      {"group_norm", kNorm, DeclineGroupNorm, LowerGroupNorm},
      {"instance_norm", kNorm, nullptr, LowerGroupNorm},
      {"reduce_sum", {"X"}, nullptr, LowerReduce},
      {"reduce_mean", {"X"}, nullptr, LowerReduce},
      {"reduce_max", {"X"}, nullptr, LowerReduce},
      {"reduce_min", {"X"}, nullptr, LowerReduce},
      {"reduce_any", {.output = ""}, DeclineLogicalReduce, LowerReduce},
      {"reduce_all", {.output = ""}, DeclineLogicalReduce, LowerReduce},
      {"arg_max", {.inputs = "X", .output = ""}, DeclineArgMax, LowerArgMax},
      {"top_k_v2", {"X"}, DeclineTopK, LowerTopK, true},
      {"rnn", {"Input PreState WeightList"}, DeclineRnn, LowerRnn, true},
  };
  return kRules;
}

}  // namespace oarlock::simd
