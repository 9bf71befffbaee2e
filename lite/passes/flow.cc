#include "lite/passes/flow.h"

namespace oarlock::ir {
namespace {

std::vector<ValueId> ValuesOf(std::span<const Operand> operands) {
  std::vector<ValueId> values;
  for (const Operand& operand : operands) values.push_back(operand.value);
  return values;
}

}  // namespace

std::optional<Flow> Flow::Of(const Node& node) {
  if (node.regions.empty() || node.refusal || !(node.Is("if") || node.Is("while")) ||
      !RegionsFit(node)) {
    return std::nullopt;
  }
  Flow flow{node.Input("Cond"), ValuesOf(node.Inputs("Loop")), ValuesOf(node.Inputs("X")),
            ValuesOf(node.Outputs("Out"))};
  if (flow.condition == kNoValue || node.outputs.size() != flow.results.size() ||
      node.inputs.size() != 1 + flow.carried.size() + flow.captured.size()) {
    return std::nullopt;
  }
  return flow;
}

void Flow::WriteTo(Node& node, Context& context) const {
  node.inputs = {{context.Str("Cond"), condition}};
  node.outputs.clear();
  for (const ValueId value : carried) node.inputs.push_back({context.Str("Loop"), value});
  for (const ValueId value : captured) node.inputs.push_back({context.Str("X"), value});
  for (const ValueId value : results) node.outputs.push_back({context.Str("Out"), value});
}

}  // namespace oarlock::ir
