// What a rule sees of one protobuf or Paddle-Lite op, and its means of writing graph ops for it.
//
// A rule reads inputs, takes the attributes that it understands, emits nodes and ends with Finish()
// or Keep(). An Error with the code kUnsupported turns the op into a refused node.
#pragma once

#include <string_view>
#include <vector>

#include "lite/import/paddle/scope.h"

namespace oarlock::ir {

// The kernel that Paddle-Lite's converter chose. Other files have none.
struct LiteKernel {
  std::string_view alias;
  bool int8 = false;  // It takes quantised inputs.
};

class OpImport {
 public:
  OpImport(Scope& owner, BlockDesc parent, OpDesc op, std::string_view graph_ops);

  Context& context() const { return scope.context(); }
  const Graph& graph() const { return scope.graph; }
  // The first graph op of the rule's row.
  std::string_view new_type() const { return becomes_.substr(0, becomes_.find(' ')); }
  LiteKernel TakeKernel();

  // The first variable of a slot. A missing one is an Error.
  std::string_view InputName(std::string_view slot) const;
  std::string_view OutputName(std::string_view slot) const;
  ValueId Read(std::string_view variable);
  ValueId Input(std::string_view slot) { return Read(InputName(slot)); }
  ValueId OptionalInput(std::string_view slot);

  // Reads an attribute as ReadAttribute does, and keeps it off the nodes.
  template <typename T>
  auto Take(std::string_view name) {
    return ReadAttribute<T>(TakeAttribute(name), name);
  }
  template <typename T>
  auto Take(std::string_view name, AttrView<T> fallback) {
    const Attribute value = TakeAttribute(name);
    return value ? ReadAttribute<T>(value, name) : fallback;
  }
  Attribute TakeAttribute(std::string_view name);
  // The named attributes, as far as the op has them.
  DictionaryAttribute TakeAll(std::initializer_list<std::string_view> names);

  ValueId AddConstant(ConstantPtr constant);
  // Adds a node with one output.
  ValueId Emit(std::string_view type, Graph::Operands inputs, DictionaryAttribute attrs,
               std::string_view output = "Out");
  ValueId Emit(std::string_view type, Graph::Operands inputs, Builder::Attrs attrs = {}) {
    return Emit(type, inputs, context().Dictionary(attrs));
  }
  // x * factor + offset; `x` itself if that changes nothing.
  ValueId Scale(ValueId x, double factor, double offset = 0);
  ValueId Cast(ValueId x, DataType dtype);
  // Adds `scalar_as_vector` if the op's output is [1] where newer models have [].
  DictionaryAttribute WithScalarForm(DictionaryAttribute attrs, std::string_view slot) const;

  // A node with the op's inputs and its attributes, apart from those taken and from bookkeeping.
  Node Copy(std::string_view type);
  // Adds `node` with the one output `slot`.
  ValueId Emit(Node node, std::string_view slot);

  // Makes `value` the content of the output `slot`.
  void Finish(std::string_view slot, ValueId value);
  // Adds `node` with the op's outputs.
  void Keep(Node node);
  void Keep(std::string_view type) { Keep(Copy(type)); }
  void Refuse(std::string_view reason);
  // The three above do this themselves.
  void NameNewValues(std::string_view prefix);

  Scope& scope;
  const BlockDesc block;
  const OpDesc desc;

 private:
  bool IsTaken(std::string_view name) const;
  bool IsWanted(std::string_view slot, std::string_view variable);
  void CheckUnderstood();
  void AddWithOutputs(Node node);

  std::string_view becomes_;
  ValueId first_new_value_;
  std::vector<std::string_view> taken_;
};

}  // namespace oarlock::ir
