#include "lite/runtime/fold_constants.h"

#include <algorithm>

#include "lite/ops/registry.h"
#include "lite/runtime/executor.h"

namespace oarlock::runtime {
namespace {

// Empty if the results cannot be constants.
std::vector<ConstantPtr> Evaluate(const ir::Graph& graph, ir::Node node, const Limits& limits) {
  Plan plan;
  for (ir::Operand& input : node.inputs) {
    input.value = plan.graph.AddValue("", graph.values[input.value].constant);
  }
  for (ir::Operand& output : node.outputs) {
    output.value = plan.graph.outputs.emplace_back(plan.graph.AddValue(""));
  }
  plan.steps.push_back({.node = std::move(node)});

  ThreadPool pool(1);
  Executor executor(plan, pool, limits);
  try {
    executor.Run();
  } catch (const Error&) {
    return {};
  }
  std::vector<ConstantPtr> results;
  for (int i = 0; i < std::ssize(plan.graph.outputs); ++i) {
    const Tensor& result = executor.output(i);
    if (!result.lod.empty() || !result.members.empty()) return {};
    results.push_back(Constant::Copy(result.dtype, result.shape, result.bytes));
  }
  return results;
}

}  // namespace

bool IsRepeatable(const ir::Node& node) {
  const ops::OpDef* op = ops::FindOp(node.type.value());
  return op != nullptr && op->trait != ops::kRandom && !node.refusal;
}

void FoldConstants(ir::Graph& graph, const Limits& limits) {
  // A weight is let go as soon as its last reader is folded, which keeps the peak low.
  std::vector<int> readers(graph.values.size());
  for (const ir::Node& node : graph.nodes) {
    for (const ir::Operand& input : node.inputs) ++readers[input.value];
  }
  for (const ir::ValueId output : graph.outputs) ++readers[output];

  Limits left = limits;
  std::vector<bool> folded(graph.nodes.size());
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const ir::Node& node = graph.nodes[index];
    const auto is_constant = [&](ir::Operand in) { return graph.ConstantOf(in.value) != nullptr; };
    if (!std::ranges::all_of(node.inputs, is_constant) || !IsRepeatable(node)) continue;
    const std::vector<ConstantPtr> results = Evaluate(graph, node, left);
    if (results.empty()) continue;
    folded[index] = true;
    for (size_t i = 0; i < results.size(); ++i) {
      graph.values[node.outputs[i].value].constant = results[i];
      left.max_arena_bytes -= results[i]->byte_size();
    }
    for (const ir::Operand& input : node.inputs) {
      if (--readers[input.value] == 0) graph.values[input.value].constant = nullptr;
    }
  }
  graph.EraseNodes(folded);
}

}  // namespace oarlock::runtime
