// The ops that several formats share, but that the graph computes with simpler ones.
//
// Each importer first gives an op the type, slots and attributes that it has in a protobuf model.
// Builder::Add() then looks here, so such an op is taken apart in the same way in every format.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "lite/import/op_builder.h"

namespace oarlock::ir {

// A node that is being replaced. A rule reads its inputs, emits steps and gives its outputs.
class Expansion : public OpBuilder {
 public:
  Expansion(Builder& builder, Node node);

  std::string_view type() const { return node_.type.value(); }
  ValueId Input(std::string_view slot);  // A missing one is an Error.
  ValueId OptionalInput(std::string_view slot);
  std::vector<ValueId> Inputs(std::string_view slot);
  // Marks inputs that have no bearing on inference as read.
  void IgnoreInputs(std::initializer_list<std::string_view> slots);
  void SetInput(std::string_view slot, ValueId value);

  bool HasOutput(std::string_view slot) const { return node_.Output(slot) != kNoValue; }
  // Gives the slot's next output, if the node has one. `value` must not be used afterwards.
  void Give(std::string_view slot, ValueId value);
  // Adds the node itself, with the attributes and the outputs that are left.
  void Keep();
  // The same as a step, whose output `slot` is returned.
  ValueId KeepAsStep(std::string_view slot);
  // Adds a step that has `count` outputs in one slot.
  std::vector<ValueId> EmitSeveral(Node node, std::string_view slot, int count);

  // Refuses the op if an input or an attribute was passed over.
  void Finish();

 private:
  Node node_;
  std::vector<std::string_view> read_;
  bool kept_ = false;
};

struct ExpansionRule {
  std::string_view type;
  std::string_view becomes;  // As in ImportedOp.
  void (*apply)(Expansion& op);
};

std::span<const ExpansionRule> CompositeExpansions();
std::span<const ExpansionRule> FunctionExpansions();
std::span<const ExpansionRule> NormalizationExpansions();
std::span<const ExpansionRule> OneDnnExpansions();
std::span<const ExpansionRule> QuantizationExpansions();

const std::vector<ExpansionRule>& AllExpansions();
const ExpansionRule* FindExpansion(std::string_view type);  // Null if there is none.
// The graph ops that the op `type` stands for: itself, unless it has a rule here.
std::string Expanded(std::string_view type);

// Applies what Paddle Inference's oneDNN passes fuse to the end of an op, as far as its attributes
// ask for it: the addition of `residual` (if not kNoValue), an activation, a factor and a new
// shape.
ValueId ApplyPostOps(OpBuilder& op, ValueId y, ValueId residual = kNoValue);

}  // namespace oarlock::ir
