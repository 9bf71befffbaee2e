#include "lite/passes/loop_analysis.h"

#include <algorithm>

#include "lite/passes/fold_constants.h"

namespace oarlock::ir {
namespace {

bool ReadsOnlyInvariants(const Node& node, const std::vector<bool>& is_invariant) {
  return std::ranges::all_of(node.inputs, [&](Operand in) { return is_invariant[in.value]; });
}

bool IsUpdate(const Node& node) { return node.Is("concat") || node.Is("set_value"); }

// The input whose memory the node's one result can take over or share, or kNoValue.
ValueId ReusedInput(const Node& node) {
  static constexpr std::string_view kViews[] = {"assign",   "flatten2", "flatten_contiguous_range",
                                                "reshape2", "squeeze2", "unsqueeze2"};
  if (node.outputs.size() != 1) return kNoValue;
  if (node.Is("set_value")) return node.Input("Input");
  const bool reuses = node.Is("concat") || std::ranges::count(kViews, node.type.value()) > 0;
  return reuses ? node.Input("X") : kNoValue;
}

}  // namespace

std::vector<bool> InvariantSources(const Graph& graph, const LoopInputs& loop) {
  std::vector<bool> is_invariant(graph.values.size());
  if (!loop) return is_invariant;
  for (size_t i = 0; i < is_invariant.size(); ++i) {
    is_invariant[i] = graph.values[i].constant != nullptr;
  }
  for (size_t i = 0; i < graph.inputs.size(); ++i) is_invariant[graph.inputs[i]] = (*loop)[i];
  return is_invariant;
}

bool IsDeterministic(const Node& node) {
  if (node.regions.empty()) return IsRepeatable(node);
  return std::ranges::all_of(node.regions, [](const Graph& region) {
    return std::ranges::all_of(region.nodes, IsDeterministic);
  });
}

bool SpreadInvariance(const Node& node, std::vector<bool>& is_invariant) {
  if (!ReadsOnlyInvariants(node, is_invariant)) return false;
  for (const Operand& output : node.outputs) is_invariant[output.value] = true;
  return true;
}

LoopInputs LoopInputsOf(const Node& node, const LoopInputs& loop,
                        const std::vector<bool>& is_invariant) {
  const bool is_loop = node.Is("while");
  if (!is_loop && !loop) return std::nullopt;
  std::vector<bool> inputs(node.Inputs("Loop").size(), false);
  for (const Operand& input : node.Inputs("X")) {
    inputs.push_back(is_loop || is_invariant[input.value]);
  }
  return inputs;
}

std::vector<bool> InvariantValues(const Graph& graph, const LoopInputs& loop) {
  std::vector<bool> is_invariant = InvariantSources(graph, loop);
  for (const Node& node : graph.nodes) {
    if (loop && IsDeterministic(node)) SpreadInvariance(node, is_invariant);
  }
  return is_invariant;
}

std::vector<ValueId> InvariantFrontier(const Graph& graph, const std::vector<bool>& is_invariant) {
  std::vector<bool> is_read(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (!node.outputs.empty() && is_invariant[node.outputs[0].value]) continue;
    for (const Operand& input : node.inputs) is_read[input.value] = true;
  }
  std::vector<ValueId> frontier;
  for (const Node& node : graph.nodes) {
    for (const auto [slot, value] : node.outputs) {
      if (is_invariant[value] && is_read[value]) frontier.push_back(value);
    }
  }
  return frontier;
}

std::vector<bool> StateUpdates(const Graph& graph, const std::vector<bool>& is_invariant) {
  // Whatever passes through an `if` or a `while` may be state.
  std::vector<bool> comes_in(graph.values.size());
  for (const ValueId input : graph.inputs) comes_in[input] = !is_invariant[input];
  for (const Node& node : graph.nodes) {
    const ValueId reused = ReusedInput(node);
    if (node.regions.empty() && (reused == kNoValue || !comes_in[reused])) continue;
    for (const Operand& output : node.outputs) comes_in[output.value] = true;
  }

  std::vector<bool> goes_out(graph.values.size());
  for (const ValueId output : graph.outputs) goes_out[output] = true;
  std::vector<bool> updates(graph.nodes.size());
  for (size_t index = graph.nodes.size(); index-- > 0;) {
    const Node& node = graph.nodes[index];
    if (!node.regions.empty()) {
      for (const Operand& input : node.inputs) goes_out[input.value] = true;
    }
    const ValueId reused = ReusedInput(node);
    if (reused == kNoValue || !goes_out[node.outputs[0].value]) continue;
    goes_out[reused] = true;
    updates[index] = IsUpdate(node) && comes_in[reused];
  }
  return updates;
}

}  // namespace oarlock::ir
