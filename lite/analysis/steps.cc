#include "lite/analysis/steps.h"

#include "model_parser/base/text.h"

namespace oarlock::analysis {

std::string OpNumber(int64_t block, int64_t op) {
  if (op < 0) return "";
  return block == 0 ? std::to_string(op) : fmt::format("{}:{}", block, op);
}

std::string OpNumber(const ir::Node& node) { return OpNumber(node.origin.block, node.origin.op); }

const ir::Node& LeadNode(const runtime::Plan& plan, const runtime::Step& step) {
  for (const int index : step.replaces) {
    const ir::Node& node = plan.graph.nodes[index];
    for (const ir::Operand& input : node.inputs) {
      const Constant* weight = plan.graph.ConstantOf(input.value);
      if (weight != nullptr && weight->shape().rank() >= 2) return node;
    }
  }
  return step.replaces.empty() ? step.node : plan.graph.nodes[step.replaces[0]];
}

std::string FusedTypes(const runtime::Plan& plan, const runtime::Step& step) {
  constexpr size_t kMostListed = 5;
  if (step.replaces.empty()) return std::string(step.node.type.value());
  std::vector<std::string> types;
  for (const int node : step.replaces) {
    if (types.size() == kMostListed) {
      types.push_back(fmt::format("{} more", step.replaces.size() - kMostListed));
      break;
    }
    types.emplace_back(plan.graph.nodes[node].type.value());
  }
  return Join(types, "+");
}

std::string RunnerOf(const runtime::Step& step) {
  // A step that stands for a device's kernel has neither a kernel nor operands.
  const bool is_reference = step.kernel == nullptr && !step.node.outputs.empty();
  return is_reference || step.delegate.empty() ? "reference" : step.delegate;
}

std::string OutputName(const runtime::Plan& plan, const runtime::Step& step) {
  return step.node.outputs.empty() ? "" : plan.graph.values[step.node.outputs[0].value].name;
}

bool HasValues(const Tensor& tensor) { return tensor.bytes != nullptr || tensor.size() == 0; }

}  // namespace oarlock::analysis
