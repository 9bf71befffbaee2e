#include "lite/passes/hoist.h"

#include <algorithm>

#include "lite/passes/passes.h"

namespace oarlock::ir {
namespace {

// For each value of the loop's body that never changes, the value outside that it equals.
std::vector<ValueId> UnchangedInputs(const Node& loop) {
  const Graph& body = loop.regions[0];
  const std::span<const Operand> carried = loop.Inputs("Loop");
  const std::span<const Operand> captured = loop.Inputs("X");
  std::vector<ValueId> outside(body.values.size(), kNoValue);
  if (body.inputs.size() != carried.size() + captured.size() ||
      body.outputs.size() <= carried.size()) {
    return outside;
  }
  for (size_t i = 0; i < body.inputs.size(); ++i) {
    if (i >= carried.size()) {
      outside[body.inputs[i]] = captured[i - carried.size()].value;
    } else if (body.outputs[i + 1] == body.inputs[i]) {
      outside[body.inputs[i]] = carried[i].value;
    }
  }
  return outside;
}

void HoistFrom(Node& loop, Graph& graph, std::vector<Node>& before) {
  Graph& body = loop.regions[0];
  RemoveIdentities(body);
  std::vector<ValueId> outside = UnchangedInputs(loop);
  const auto is_invariant = [&](Operand input) {
    return outside[input.value] != kNoValue || body.ConstantOf(input.value) != nullptr;
  };
  std::vector<bool> moved;
  for (const Node& node : body.nodes) {
    moved.push_back((node.Is("matmul_v2") || node.Is("mul")) && !node.refusal &&
                    std::ranges::all_of(node.inputs, is_invariant));
    if (!moved.back()) continue;
    Node& hoisted = before.emplace_back(node);
    for (Operand& input : hoisted.inputs) {
      const Value& inner = body.values[input.value];
      input.value =
          inner.constant ? graph.AddValue(inner.name, inner.constant) : outside[input.value];
    }
    for (Operand& output : hoisted.outputs) {
      body.inputs.push_back(output.value);
      output.value = outside[output.value] = graph.AddValue(body.values[output.value].name);
      // The members of a slot stay in a row.
      const std::span<const Operand> captured = loop.Inputs("X");
      const auto end = captured.data() + captured.size() - loop.inputs.data();
      loop.inputs.insert(loop.inputs.begin() + end, {graph.context->Str("X"), output.value});
    }
  }
  body.EraseNodes(moved);
}

}  // namespace

void HoistLoopInvariants(Graph& graph) {
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    if (node.Is("while") && node.regions.size() == 1 && !node.refusal)
      HoistFrom(node, graph, nodes);
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
}

}  // namespace oarlock::ir
