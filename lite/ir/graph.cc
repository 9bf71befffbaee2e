#include "lite/ir/graph.h"

#include <algorithm>

namespace oarlock::ir {
namespace {

// A slot's operands lie together. Its end is found by bisection, since a kernel asks once for each
// of its outputs, and a split may have thousands.
std::span<const Operand> SlotOf(const std::vector<Operand>& operands, std::string_view slot) {
  for (auto first = operands.begin(); first != operands.end();) {
    const auto last = std::partition_point(
        first, operands.end(), [&](Operand operand) { return operand.slot == first->slot; });
    if (first->slot.value() == slot) return {first, last};
    first = last;
  }
  return {operands.end(), operands.end()};  // Where the slot would be added.
}

ValueId FirstOf(std::span<const Operand> slot) { return slot.empty() ? kNoValue : slot[0].value; }

}  // namespace

ValueId Node::Input(std::string_view slot) const { return FirstOf(Inputs(slot)); }
ValueId Node::Output(std::string_view slot) const { return FirstOf(Outputs(slot)); }
std::span<const Operand> Node::Inputs(std::string_view slot) const { return SlotOf(inputs, slot); }
std::span<const Operand> Node::Outputs(std::string_view slot) const {
  return SlotOf(outputs, slot);
}

ValueId Graph::AddValue(std::string name, ConstantPtr constant) {
  values.push_back({.name = std::move(name), .constant = std::move(constant)});
  return static_cast<ValueId>(values.size() - 1);
}

const Constant* Graph::ConstantOf(ValueId value) const {
  return value == kNoValue ? nullptr : values[value].constant.get();
}

Type Graph::TypeOf(ValueId value) const {
  const Constant* constant = ConstantOf(value);
  if (constant == nullptr) return value == kNoValue ? Type{} : values[value].type;
  const Shape& shape = constant->shape();
  return {constant->dtype(), shape.rank(),
          shape.rank() == 1 ? std::optional(shape[0]) : std::nullopt};
}

void Graph::EraseNodes(const std::vector<bool>& flags) {
  size_t kept = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!flags[i]) std::swap(nodes[kept++], nodes[i]);
  }
  nodes.resize(kept);
}

Node Graph::MakeNode(std::string_view type, Operands node_inputs, Operands node_outputs,
                     DictionaryAttribute attrs) const {
  const auto intern = [&](Operands operands) {
    std::vector<Operand> interned;
    for (const auto& [slot, value] : operands) {
      if (value != kNoValue) interned.push_back({context->Str(slot), value});
    }
    return interned;
  };
  return {.type = context->Str(type),
          .inputs = intern(node_inputs),
          .outputs = intern(node_outputs),
          .attrs = attrs};
}

Uses::Uses(const Graph& graph)
    : producer(graph.values.size(), -1),
      users(graph.values.size()),
      is_output(graph.values.size()) {
  for (int index = 0; const Node& node : graph.nodes) {
    for (const Operand& input : node.inputs) users[input.value].push_back(index);
    for (const Operand& output : node.outputs) producer[output.value] = index;
    ++index;
  }
  for (const ValueId output : graph.outputs) is_output[output] = true;
}

int Uses::SoleUser(ValueId value) const {
  return users[value].size() == 1 && !is_output[value] ? users[value][0] : -1;
}

bool RegionsFit(const Node& node) {
  const bool loop = node.Is("while");
  const size_t carried = node.Inputs("Loop").size();
  const size_t results = node.Outputs("Out").size();
  return node.regions.size() == (loop ? 1 : 2) && carried == (loop ? results : 0) &&
         std::ranges::all_of(node.regions, [&](const Graph& region) {
           return region.inputs.size() == carried + node.Inputs("X").size() &&
                  region.outputs.size() == results + (loop ? 1 : 0);
         });
}

std::string Describe(const Node& node, std::span<const Value> values) {
  std::string details;
  if (node.origin.op >= 0) details = fmt::format("op {}", node.origin.op);
  if (node.origin.block > 0) details += fmt::format(" of block {}", node.origin.block);
  if (!node.outputs.empty()) {
    details += (details.empty() ? "output " : ", output ") + values[node.outputs[0].value].name;
  }
  return fmt::format("{} ({})", node.FileType(), details);
}

}  // namespace oarlock::ir
