#include <algorithm>
#include <numeric>

#include "lite/ops/common/elements.h"
#include "lite/ops/layers/attention.h"
#include "lite/passes/editor.h"
#include "lite/passes/fusion.h"

namespace oarlock::ir {
namespace {

// The parts of a fused op would round each result to an integer, so such an op stays whole.
bool ReadsIntegers(const Editor& editor, const Node& node) {
  return std::ranges::any_of(node.inputs, [&](const Operand& input) {
    const std::optional<DataType> dtype = editor.graph.TypeOf(input.value).dtype;
    return dtype && !ops::IsReal(*dtype) && input.slot.value() != "Operands";
  });
}

// The logarithm of a triangle of ones is 0 where a key is seen, and minus infinity elsewhere.
ValueId HideLaterKeys(Editor& editor, ValueId scores, ops::Causal causal) {
  Context& context = editor.context;
  const bool from_first = causal == ops::Causal::kFromFirstKey;
  ValueId seen = editor.Emit("fill_any_like", {{"X", scores}}, {{"value", context.Int(1)}});
  seen = editor.Emit("tril_triu", {{"X", seen}}, {{"lower", context.Bool(from_first)}});
  if (!from_first) seen = editor.Emit("flip", {{"X", seen}}, {{"axis", context.Ints({2, 3})}});
  return editor.Emit("elementwise_add", {{"X", scores}, {"Y", editor.Emit("log", {{"X", seen}})}});
}

// Import gives it four axes, and no steps but sums.
void ExpandAttention(Editor& editor, const Node& node) {
  const auto is_sum = [](int64_t step) { return step == static_cast<int>(ops::ScoreStep::kAdd); };
  if (!std::ranges::all_of(node.attrs.GetAttr<std::vector<int64_t>>("steps", {}), is_sum)) return;
  if (ReadsIntegers(editor, node)) return;
  Context& context = editor.context;
  const auto causal = static_cast<ops::Causal>(node.attrs.GetAttr<int64_t>("causal", 0));
  const bool transposed = node.attrs.GetAttr<bool>("keys_transposed", false);
  editor.Replace(node);
  const ValueId queries =
      editor.Emit("scale", {{"X", node.Input("Q")}},
                  {{"scale", context.Float(node.attrs.GetAttr<double>("scale", 1))}});
  ValueId scores = editor.Emit("matmul_v2", {{"X", queries}, {"Y", node.Input("K")}},
                               {{"trans_y", context.Bool(!transposed)}});
  for (const Operand& mask : node.Inputs("Operands")) {
    scores = editor.Emit("elementwise_add", {{"X", scores}, {"Y", mask.value}});
  }
  if (causal != ops::Causal::kNo) scores = HideLaterKeys(editor, scores, causal);
  const ValueId weights = editor.Emit("softmax", {{"X", scores}}, {{"axis", context.Int(-1)}});
  editor.Emit("matmul_v2", {{"X", weights}, {"Y", node.Input("V")}}, {}, node.outputs[0].value);
}

void ExpandRmsNorm(Editor& editor, const Node& node) {
  Context& context = editor.context;
  const auto first = node.attrs.GetAttr<int64_t>("begin_norm_axis", -1);
  if (first >= 0 || first < -kMaxRank) return;  // Import counts from the end.
  if (ReadsIntegers(editor, node)) return;
  Shape axes = Shape::Filled(static_cast<int>(-first), 0);
  std::iota(axes.begin(), axes.end(), first);
  const ValueId x = node.Input("X");
  const ValueId scale = node.Input("Scale");
  const ValueId result = node.outputs[0].value;
  editor.Replace(node);
  ValueId power =
      editor.Emit("reduce_mean", {{"X", editor.Emit("square", {{"X", x}})}},
                  {{"dim", context.Ints(axes.dims())}, {"keep_dim", context.Bool(true)}});
  power = editor.Emit("scale", {{"X", power}},
                      {{"bias", context.Float(node.attrs.GetAttr<double>("epsilon", 1e-5))}});
  const ValueId normal =
      editor.Emit("elementwise_mul", {{"X", x}, {"Y", editor.Emit("rsqrt", {{"X", power}})}}, {},
                  scale == kNoValue ? result : kNoValue);
  if (scale != kNoValue) editor.Emit("elementwise_mul", {{"X", normal}, {"Y", scale}}, {}, result);
}

}  // namespace

void ExpandFusedOps(Graph& graph) {
  RewriteEach(graph, "scaled_attention", ExpandAttention);
  RewriteEach(graph, "rms_normalize", ExpandRmsNorm);
  for (Node& node : graph.nodes) std::ranges::for_each(node.regions, ExpandFusedOps);
}

}  // namespace oarlock::ir
