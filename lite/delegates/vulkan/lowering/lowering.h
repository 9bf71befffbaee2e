// Turns a traced graph into a Program. It runs for each new set of shapes, so every choice of a
// layout, a tile or a fusion is made with the real sizes at hand.
#pragma once

#include <variant>

#include "lite/delegates/vulkan/lowering/builder.h"
#include "lite/delegates/vulkan/lowering/shape_trace.h"

namespace oarlock::vulkan {

// The graph's inputs and outputs that the device takes and gives come first in their lists.
Program Lower(const ir::Graph& graph, size_t uploads, size_t downloads, ShapeTrace& trace,
              const Target& target);

// What a rule sees while it lowers one node.
class Lowering : public Builder {
 public:
  Lowering(const ir::Graph& graph, ShapeTrace& trace, const Target& target);
  Program Run(size_t uploads, size_t downloads);

  const ir::Graph& graph() const { return graph_; }
  const ir::Node& node() const { return graph_.nodes[current_]; }
  ops::OpContext& op() { return trace_.At(node()); }
  const Shape& ShapeOf(ir::ValueId value) const { return trace_[value].shape; }
  const Shape& InputShape(std::string_view slot) const { return ShapeOf(node().Input(slot)); }
  const Shape& result_shape() const { return ShapeOf(node().outputs[0].value); }

  // Stores the value, if that has not been done yet.
  View Read(ir::ValueId value);
  View Read(std::string_view slot) { return Read(node().Input(slot)); }
  // The value's own work if nothing else needs it, for the caller to continue. Otherwise a copy.
  Work Take(ir::ValueId value);
  // That work, left where it is; or null.
  const Work* Waiting(ir::ValueId value, size_t readers = 1) const;
  // The one element of a known value.
  std::optional<float> NumberIn(ir::ValueId value) const;

  // These give the node's first result, which is reshaped if it has another shape.
  void Give(Work work);
  void Give(const View& view) { Give(node().outputs[0].value, view); }
  void Give(ir::ValueId value, const View& view);

  // The nodes that read the elements of a value, in order. An output of the graph has a -1 too.
  std::span<const int> Readers(ir::ValueId value) const { return readers_[value]; }
  // For a rule that does several nodes at once. The value has that many readers, all among them.
  Work Take(ir::ValueId value, size_t readers);
  // Makes a later node the one at hand, and passes over it when its turn comes.
  void Absorb(Work& work, int later);

 private:
  void Visit();
  std::vector<float> Elements(ir::ValueId known) const;

  const ir::Graph& graph_;
  ShapeTrace& trace_;
  std::vector<std::vector<int>> readers_;
  std::vector<std::variant<std::monostate, View, Work>> values_;
  std::vector<bool> is_done_;
  int current_ = 0;
  size_t earlier_dispatches_ = 0;  // How many do the work of nodes before the current one.
};

}  // namespace oarlock::vulkan
