#include "lite/passes/editor.h"

#include "lite/ops/type_rules.h"
#include "lite/passes/passes.h"

namespace oarlock::ir {

Editor::Editor(Graph& edited)
    : graph(edited), context(*edited.context), uses(edited), replacements_(edited.nodes.size()) {}

const Node* Editor::Unchanged(int index) const {
  if (index < 0 || replacements_[index]) return nullptr;
  const Node& node = graph.nodes[index];
  return node.refusal || node.outputs.size() != 1 ? nullptr : &node;
}

const Node* Editor::Producer(ValueId value) const {
  return value >= 0 && value < std::ssize(uses.producer) ? Unchanged(uses.producer[value])
                                                         : nullptr;
}

const Node* Editor::SoleProducer(ValueId value) const {
  const Node* node = Producer(value);
  return node != nullptr && uses.SoleUser(value) >= 0 ? node : nullptr;
}

const Node* Editor::SoleUser(ValueId value) const { return Unchanged(uses.SoleUser(value)); }

std::optional<float> Editor::Number(ValueId value) const {
  const Constant* constant = graph.ConstantOf(value);
  if (constant == nullptr || !graph.TypeOf(value).IsFloat() || constant->shape().size() != 1) {
    return std::nullopt;
  }
  return constant->ToFloats()[0];
}

std::optional<std::vector<int64_t>> Editor::ConstantInts(const Node& node,
                                                         std::string_view tensor_slot,
                                                         std::string_view list_slot,
                                                         std::string_view attr) const {
  return ops::TypeContext(graph, node, "", ops::Certainty::kCertain)
      .IntsFrom(tensor_slot, list_slot, attr);
}

void Editor::Replace(const Node& node) {
  current_ = static_cast<int>(&node - graph.nodes.data());
  replacements_[current_].emplace();
  names_given_ = 0;
}

void Editor::Add(Node node) {
  if (!node.origin.type) node.origin = graph.nodes[current_].origin;
  replacements_[current_].value().push_back(std::move(node));
}

ValueId Editor::Emit(std::string_view type, Graph::Operands inputs, Attrs attrs, ValueId result) {
  if (result == kNoValue) result = NewValue();
  Add(graph.MakeNode(type, inputs, {{"Out", result}}, context.Dictionary(attrs)));
  return result;
}

ValueId Editor::NewValue(ConstantPtr constant) {
  const std::string& stem = graph.values[graph.nodes[current_].outputs[0].value].name;
  return graph.AddValue(fmt::format("{}/part{}", stem, ++names_given_), std::move(constant));
}

bool Editor::Finish() {
  if (current_ < 0) return false;
  std::vector<Node> nodes;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (auto& replacement = replacements_[i]) {
      std::ranges::move(*replacement, std::back_inserter(nodes));
    } else {
      nodes.push_back(std::move(graph.nodes[i]));
    }
  }
  graph.nodes = std::move(nodes);
  RemoveDeadNodes(graph);
  return true;
}

bool RewriteEach(Graph& graph, std::string_view type, void (*rewrite)(Editor&, const Node&)) {
  std::optional<Editor> editor;
  for (const Node& node : graph.nodes) {
    if (!node.Is(type) || node.refusal || node.outputs.size() != 1) continue;
    if (!editor) editor.emplace(graph);
    try {
      rewrite(*editor, node);
    } catch (const Error&) {
      editor->Restore(node);
    }
  }
  return editor && editor->Finish();
}

}  // namespace oarlock::ir
