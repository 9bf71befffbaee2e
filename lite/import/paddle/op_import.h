// What a rule sees of one protobuf or Paddle-Lite op, and its means of writing graph ops for it.
//
// A rule reads inputs, takes the attributes that it understands, emits nodes and ends with Finish()
// or Keep(). An Error with the code kUnsupported turns the op into a refused node.
#pragma once

#include <string_view>
#include <vector>

#include "lite/import/op_builder.h"
#include "lite/import/paddle/scope.h"

namespace oarlock::ir {

// The kernel that Paddle-Lite's converter chose. Other files have none.
struct LiteKernel {
  std::string_view alias;
  bool int8 = false;  // It takes quantised inputs.
};

class OpImport : public OpBuilder {
 public:
  OpImport(Scope& owner, BlockDesc parent, OpDesc op, std::string_view graph_ops);
  // Comes before any rule. It leaves out annotations, and attributes that name variables.
  void ReadAttributes();

  // The first graph op of the rule's row.
  std::string_view new_type() const { return becomes_.substr(0, becomes_.find(' ')); }
  LiteKernel TakeKernel();

  // The first variable of a slot. A missing one is an Error.
  std::string_view InputName(std::string_view slot) const;
  std::string_view OutputName(std::string_view slot) const;
  ValueId Read(std::string_view variable);
  ValueId Input(std::string_view slot) { return Read(InputName(slot)); }
  ValueId OptionalInput(std::string_view slot);

  // What the file declares of an output's variable, where that can be trusted.
  std::optional<std::span<const int64_t>> DeclaredShape(std::string_view slot) const;
  std::optional<DataType> DeclaredType(std::string_view slot) const;

  ValueId AddConstant(ConstantPtr constant);
  // Adds `scalar_as_vector` if the op's output is [1] where newer models have [].
  DictionaryAttribute WithScalarForm(DictionaryAttribute attrs, std::string_view slot) const;

  // Gives `node` an input for each attribute that names variables in place of a value.
  void AddComputedAttributes(Node& node);
  // A node with those, with the op's inputs, and with the attributes that are not yet taken.
  Node Copy(std::string_view type);

  // Makes `value` the content of the output `slot`.
  void Finish(std::string_view slot, ValueId value);
  // Adds `node` with the op's outputs.
  void Keep(Node node);
  void Keep(std::string_view type) { Keep(Copy(type)); }
  void Refuse(std::string_view reason);

  Scope& scope;
  const BlockDesc block;
  const OpDesc desc;

 private:
  using Outputs = std::vector<std::pair<std::string_view, ValueId>>;  // By variable.

  bool IsWanted(std::string_view slot, std::string_view variable);
  void RequireUnderstood();
  void AddInput(Node& node, std::string_view slot, std::string_view variable);
  Outputs AddOutputs(Node& node);
  ValueId EmitInputShape();

  std::string_view becomes_;
  bool kernel_taken_ = false;
  bool computed_taken_ = false;
};

}  // namespace oarlock::ir
