#pragma once

#include <string_view>

#include "lite/ir/graph.h"

namespace oarlock::delegates {

// A node together with its graph, which knows the types and the constants among its operands.
struct NodeView {
  ir::ValueId Input(std::string_view slot) const { return node.Input(slot); }
  bool Has(std::string_view slot) const { return Input(slot) != ir::kNoValue; }
  ir::Type TypeOf(std::string_view slot) const { return graph.TypeOf(Input(slot)); }
  // Null unless the input is a float32 constant with elements.
  const Constant* Weights(std::string_view slot) const {
    const Constant* constant = graph.ConstantOf(Input(slot));
    return constant != nullptr && TypeOf(slot).IsFloat() && constant->byte_size() > 0 ? constant
                                                                                      : nullptr;
  }
  ir::ValueId result() const { return node.outputs[0].value; }
  template <typename T>
  auto Attr(std::string_view name, AttrView<T> fallback) const {
    return node.attrs.GetAttr<T>(name, fallback);
  }

  const ir::Graph& graph;
  const ir::Node& node;
};

}  // namespace oarlock::delegates
