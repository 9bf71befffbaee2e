#include "lite/passes/constant_operands.h"

#include <algorithm>

namespace oarlock::ir {
namespace {

enum class Form : uint8_t { kReal, kInteger, kIntegers };

struct Parameter {
  std::string_view type;
  std::string_view slot;
  std::string_view attribute;
  Form form;
};

constexpr Parameter kParameters[] = {
    {"arg_max", "axis", "axis", Form::kInteger},
    {"clip", "Max", "max", Form::kReal},
    {"clip", "Min", "min", Form::kReal},
    {"concat", "AxisTensor", "axis", Form::kInteger},
    {"conv2d_transpose", "output_size", "output_size", Form::kIntegers},
    {"pool2d", "ksize", "ksize", Form::kIntegers},
    {"pow", "FactorTensor", "factor", Form::kReal},
    {"reduce_mean", "dim", "dim", Form::kIntegers},
    {"scale", "ScaleTensor", "scale", Form::kReal},
    {"split", "AxisTensor", "axis", Form::kInteger},
};

// Null unless the inputs are constants that an attribute of this form holds exactly.
Attribute AsAttribute(const Graph& graph, std::span<const Operand> inputs, Form form) {
  std::vector<int64_t> integers;
  for (const Operand& input : inputs) {
    const Constant* constant = graph.ConstantOf(input.value);
    if (constant == nullptr || constant->shape().size() > kMaxRank) return {};
    const DataType dtype = constant->dtype();
    if (form == Form::kReal) {
      const bool fits =
          inputs.size() == 1 && constant->shape().size() == 1 && dtype == DataType::kFloat32;
      return fits ? graph.context->Float(constant->ToFloats()[0]) : Attribute();
    }
    if (dtype != DataType::kInt32 && dtype != DataType::kInt64) return {};
    std::ranges::copy(constant->ToInts(), std::back_inserter(integers));
  }
  if (form == Form::kIntegers && !inputs.empty()) return graph.context->Ints(integers);
  return integers.size() == 1 ? graph.context->Int(integers[0]) : Attribute();
}

}  // namespace

void InlineConstantOperands(Graph& graph) {
  for (Node& node : graph.nodes) {
    for (const auto& [type, slot, attribute, form] : kParameters) {
      if (!node.Is(type) || node.refusal) continue;
      const Attribute value = AsAttribute(graph, node.Inputs(slot), form);
      if (!value) continue;
      node.attrs = graph.context->With(node.attrs, attribute, value);
      std::erase_if(node.inputs, [name = slot](Operand in) { return in.slot.value() == name; });
    }
  }
}

}  // namespace oarlock::ir
