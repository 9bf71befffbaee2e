// What the passes that replace patterns of nodes share.
#pragma once

#include <optional>
#include <vector>

#include "lite/ir/graph.h"

namespace oarlock::ir {

// Collects changes to a graph and makes them all at the end, so that nodes keep their places and
// `uses` describes the graph as it was until then.
class Editor {
 public:
  using Attrs = std::initializer_list<std::pair<std::string_view, Attribute>>;

  explicit Editor(Graph& edited);

  // The node that computes `value`; null if there is none, or it is refused, already replaced or
  // has other outputs too.
  const Node* Producer(ValueId value) const;
  // The same if nothing but one node reads `value`, once.
  const Node* SoleProducer(ValueId value) const;
  const Node* SoleUser(ValueId value) const;
  // The one number of a float32 constant.
  std::optional<float> Number(ValueId value) const;
  // A list that comes as one tensor, as a list of tensors or as an attribute, if it is constant.
  std::optional<std::vector<int64_t>> ConstantInts(const Node& node, std::string_view tensor_slot,
                                                   std::string_view list_slot,
                                                   std::string_view attr) const;

  // Drops `node`. The nodes that are added next take its place, and its origin if they have none.
  void Replace(const Node& node);
  void Restore(const Node& node) { replacements_[&node - graph.nodes.data()].reset(); }
  void Add(Node node);
  // Adds a node with the output Out, which is `result` or else a new value.
  ValueId Emit(std::string_view type, Graph::Operands inputs, Attrs attrs = {},
               ValueId result = kNoValue);
  // Named after the output of the node that is being replaced.
  ValueId NewValue(ConstantPtr constant = nullptr);

  // Makes the changes, and drops the nodes that nothing needs any more. False if there were none.
  bool Finish();

  Graph& graph;
  Context& context;
  const Uses uses;

 private:
  const Node* Unchanged(int index) const;

  std::vector<std::optional<std::vector<Node>>> replacements_;  // By node.
  int current_ = -1;
  int names_given_ = 0;
};

// Calls `rewrite` for each node of one type, and returns whether that changed the graph. If it
// throws, as for a malformed attribute, the node stays for the run to report.
bool RewriteEach(Graph& graph, std::string_view type, void (*rewrite)(Editor&, const Node&));

}  // namespace oarlock::ir
