#include "lite/import/complex/complex.h"

#include <algorithm>
#include <utility>

#include "lite/import/complex/complex_op.h"
#include "model_parser/base/paddle_types.h"

namespace oarlock::ir {
namespace {

const ComplexRule* FindComplexRule(std::string_view type) {
  const auto found = std::ranges::find(ComplexRules(), type, &ComplexRule::type);
  return found != ComplexRules().end() ? &*found : nullptr;
}

// Replaces an attribute that names a complex type with one that names the type of its parts.
bool TakeComplexType(Node& node, Context& context) {
  for (const std::string_view name : {"dtype", "out_dtype"}) {
    const auto code = node.attrs.Find(name).As<IntAttribute>();
    if (!code || (code.value() != kPaddleComplex64 && code.value() != kPaddleComplex128)) continue;
    const DataType part =
        code.value() == kPaddleComplex64 ? DataType::kFloat32 : DataType::kFloat64;
    node.attrs = context.With(node.attrs, name, context.Int(ToPaddleType(part)));
    node.attrs = context.With(node.attrs, "to_complex", context.Bool(true));
    return true;
  }
  return false;
}

void Replace(Graph& graph, ImaginaryParts& imaginary, const ComplexRule* rule, Node node) {
  const size_t first_step = graph.nodes.size();
  try {
    if (rule == nullptr) Fail(ErrorCode::kUnsupported, "on complex numbers");
    ComplexOp op(graph, imaginary, node);
    rule->apply(op);
  } catch (const Error& error) {
    graph.nodes.resize(first_step);
    node.refusal = graph.context->Str(error.what());
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace

void SplitComplexValues(Graph& graph) {
  Context& context = *graph.context;
  ImaginaryParts imaginary;
  const auto is_complex = [&](Operand operand) { return imaginary.contains(operand.value); };
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  graph.nodes.reserve(nodes.size());
  for (Node& node : nodes) {
    for (Graph& region : node.regions) SplitComplexValues(region);
    const ComplexRule* rule = FindComplexRule(node.type.value());
    if (!node.refusal &&
        (TakeComplexType(node, context) || std::ranges::any_of(node.inputs, is_complex) ||
         (rule != nullptr && !rule->becomes.empty()))) {
      Replace(graph, imaginary, rule, std::move(node));
    } else {
      graph.nodes.push_back(std::move(node));
    }
  }
  for (ValueId& output : graph.outputs) {
    if (!imaginary.contains(output)) continue;
    const ValueId refused = graph.AddValue(graph.values[output].name);
    Node node = graph.MakeNode("fetch", {{"X", output}}, {{"Out", refused}});
    node.refusal =
        context.Str("a model, a branch or a loop cannot give complex numbers; apply as_real first");
    graph.nodes.push_back(std::move(node));
    output = refused;
  }
}

void RefuseUntypedInputs(Graph& graph) {
  for (const ValueId input : graph.inputs) {
    if (graph.values[input].dtype) continue;
    for (Node& node : graph.nodes) {
      if (node.refusal || std::ranges::count(node.inputs, input, &Operand::value) == 0) continue;
      node.refusal = graph.context->Str(fmt::format(
          "the element type of the input '{}' is not supported", graph.values[input].name));
    }
  }
}

std::vector<ImportedOp> ImportedComplexOps() {
  std::vector<ImportedOp> ops;
  for (const ComplexRule& rule : ComplexRules()) {
    if (!rule.becomes.empty()) ops.push_back({rule.type, std::string(rule.becomes)});
  }
  return ops;
}

void ComplexOp::SetAttr(std::string_view name, Attribute value) {
  node.attrs = context().With(node.attrs, name, value);
}

Parts ComplexOp::PartsOf(ValueId value) const {
  const auto found = imaginary_.find(value);
  return {value, found != imaginary_.end() ? found->second : kNoValue};
}

Parts ComplexOp::Input(std::string_view slot) const {
  if (node.Input(slot) == kNoValue) Fail(ErrorCode::kInvalidModel, "the op lacks its {}", slot);
  return PartsOf(node.Input(slot));
}

ValueId ComplexOp::NewValue() {
  return graph_.AddValue(fmt::format("{}/part#{}", node.type.value(), graph_.values.size()));
}

std::vector<ValueId> ComplexOp::Emit(std::string_view type, Graph::Operands inputs,
                                     DictionaryAttribute attrs,
                                     std::initializer_list<std::string_view> outputs) {
  Node step = graph_.MakeNode(type, inputs, {}, attrs);
  step.origin = node.origin;
  std::vector<ValueId> values;
  for (const std::string_view slot : outputs) {
    step.outputs.push_back({context().Str(slot), values.emplace_back(NewValue())});
  }
  graph_.nodes.push_back(std::move(step));
  return values;
}

ValueId ComplexOp::Emit(std::string_view type, Graph::Operands inputs, Builder::Attrs attrs) {
  return Emit(type, inputs, context().Dictionary(attrs), {"Out"})[0];
}

ValueId ComplexOp::Again(ValueId x, ValueId y) {
  return Emit(node.type.value(), {{"X", x}, {"Y", y}}, node.attrs, {"Out"})[0];
}

// The passes remove the copy.
void ComplexOp::Give(Parts z) {
  if (node.outputs.size() != 1) Fail(ErrorCode::kInvalidModel, "the op must have one output");
  const ValueId output = node.outputs[0].value;
  graph_.nodes.push_back(graph_.MakeNode("assign", {{"X", z.real}}, {{"Out", output}}));
  graph_.nodes.back().origin = node.origin;
  if (z.imag != kNoValue) imaginary_[output] = z.imag;
}

void ComplexOp::KeepForImaginaryParts(std::span<const std::string_view> slots) {
  Node copy = node;
  for (Operand& input : copy.inputs) {
    if (std::ranges::count(slots, input.slot.value()) > 0) {
      input.value = Imag(PartsOf(input.value));
    } else if (imaginary_.contains(input.value)) {
      Fail(ErrorCode::kUnsupported, "with a complex {}", input.slot.value());
    }
  }
  for (Operand& output : copy.outputs) {
    const ValueId part = NewValue();
    imaginary_[std::exchange(output.value, part)] = part;
  }
  graph_.nodes.push_back(std::move(copy));
}

}  // namespace oarlock::ir
