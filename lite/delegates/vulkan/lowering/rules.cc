#include "lite/delegates/vulkan/lowering/rules.h"

#include <algorithm>

#include "lite/delegates/vulkan/lowering/shape_trace.h"
#include "lite/ops/math/unary.h"
#include "lite/ops/registry.h"
#include "model_parser/base/text.h"

namespace oarlock::vulkan {

bool Rule::IsData(ir::Operand input) const {
  for (std::string_view slot : SplitWords(signature.inputs)) {
    if (slot.ends_with('?')) slot.remove_suffix(1);
    if (slot == input.slot.value()) return true;
  }
  return false;
}

const Rule* FindRule(const ir::Node& node) {
  for (const auto family :
       {ConvolutionRules, ElementwiseRules, ImageRules, LayoutRules, ProductRules, RowRules}) {
    const std::span<const Rule> rules = family();
    const auto rule = std::ranges::find(rules, node.type.value(), &Rule::type);
    if (rule != rules.end()) return &*rule;
  }
  return ops::ParseUnary(node) ? &kUnaryRule : nullptr;
}

bool ReadsElements(const ir::Node& node, ir::Operand input) {
  return !ops::FindOp(node.type.value())->ReadsOnlyShapeOf(input.slot.value());
}

std::string ReasonToDecline(const NodeView& view) {
  const ir::Node& node = view.node;
  if (node.outputs.empty()) return "it has no result";
  if (IsKnown(view.graph.values[view.result()])) return "";
  const Rule* rule = FindRule(node);
  if (rule == nullptr) return "it has no shader";
  if (std::string reason = delegates::CheckSignature(view, rule->signature); !reason.empty()) {
    return reason;
  }
  for (const ir::Operand& input : node.inputs) {
    const ir::Type type = view.graph.TypeOf(input.value);
    if (type.members) return "its input may be a tensor array";
    // Attention's operands are numbers, conditions and shapes, in one slot.
    const bool is_data =
        rule->IsData(input) || (input.slot.value() == "Operands" && type.IsFloat());
    if (!is_data && !IsKnown(view.graph.values[input.value]) && ReadsElements(node, input)) {
      return fmt::format("its input {} depends on the data", input.slot.value());
    }
  }
  return rule->decline != nullptr ? rule->decline(view) : "";
}

}  // namespace oarlock::vulkan
