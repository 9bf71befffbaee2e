#include "lite/passes/shape_arithmetic.h"

#include <algorithm>

#include "lite/ops/registry.h"
#include "lite/passes/fold_constants.h"

namespace oarlock::ir {

void MarkShapeArithmetic(Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (!IsRepeatable(node)) continue;
    const ops::OpDef& op = *ops::FindOp(node.type.value());
    const auto is_array = [&](Operand operand) {
      return graph.TypeOf(operand.value).members.has_value();
    };
    const auto is_known = [&](Operand input) {
      const Value& value = graph.values[input.value];
      return value.constant != nullptr || value.follows_from_shapes ||
             (op.ReadsOnlyShapeOf(input.slot.value()) && !is_array(input));
    };
    const bool follows =
        std::ranges::all_of(node.inputs, is_known) && std::ranges::none_of(node.outputs, is_array);
    for (const Operand& output : node.outputs) {
      graph.values[output.value].follows_from_shapes = follows;
    }
  }
}

}  // namespace oarlock::ir
