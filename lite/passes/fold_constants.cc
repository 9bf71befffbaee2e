#include "lite/passes/fold_constants.h"

#include <algorithm>

#include "lite/ops/evaluate.h"
#include "lite/ops/registry.h"

namespace oarlock::ir {
namespace {

// Empty if the results cannot be constants.
std::vector<ConstantPtr> TryToEvaluate(const Graph& graph, const Node& node, const Limits& limits) {
  try {
    return ops::Evaluate(graph, node, limits);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

bool IsRepeatable(const Node& node) {
  const ops::OpDef* op = ops::FindOp(node.type.value());
  return op != nullptr && !op->Has(ops::kRandom) && !node.refusal;
}

void FoldConstants(Graph& graph, const Limits& limits) {
  // A weight is let go as soon as its last reader is folded, which keeps the peak low.
  std::vector<int> readers(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const Operand& input : node.inputs) ++readers[input.value];
  }
  for (const ValueId output : graph.outputs) ++readers[output];

  Limits left = limits;
  std::vector<bool> folded(graph.nodes.size());
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    const auto is_constant = [&](Operand in) { return graph.ConstantOf(in.value) != nullptr; };
    if (!std::ranges::all_of(node.inputs, is_constant) || !IsRepeatable(node)) continue;
    const std::vector<ConstantPtr> results = TryToEvaluate(graph, node, left);
    if (results.empty()) continue;
    folded[index] = true;
    for (size_t i = 0; i < results.size(); ++i) {
      graph.values[node.outputs[i].value].constant = results[i];
      left.max_arena_bytes -= results[i]->byte_size();
    }
    for (const Operand& input : node.inputs) {
      if (--readers[input.value] == 0) graph.values[input.value].constant = nullptr;
    }
  }
  graph.EraseNodes(folded);
}

}  // namespace oarlock::ir
