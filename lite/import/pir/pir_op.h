// One op of a PaddlePaddle 3 program on its way into the graph, and the rules that take it there.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lite/import/builder.h"

namespace oarlock::ir {

// An operand or a result: a tensor, a tensor array, or a list of tensors.
struct PirValue {
  std::vector<ValueId> members;  // One, unless this is a list. None for an absent operand.
  bool is_list = false;
  // As the file declares them. A dimension that is not known is negative.
  std::optional<DataType> dtype;
  std::optional<std::span<const int64_t>> shape;
  // The number, or the list of integers, that an op such as `full` put here. Null for any other.
  Attribute literal;
};

class PirOp {
 public:
  PirOp(Builder& builder, int64_t version, DictionaryAttribute attrs,
        std::vector<PirValue> operands, std::vector<PirValue> results);

  Context& context() const { return builder_.context(); }
  int64_t version() const { return version_; }  // Of the file's format.
  DictionaryAttribute attrs() const { return attrs_; }
  void SetAttr(std::string_view name, Attribute value);  // A null value removes it.

  // Past the last operand there are only absent ones.
  const PirValue& operand(size_t index) const;
  bool HasOperand(size_t index) const { return !operand(index).members.empty(); }
  ValueId Tensor(size_t index) const;            // An absent operand or a list is an Error.
  int64_t Dim(size_t index, size_t axis) const;  // As declared; negative if it is open.
  DataType Type(size_t index) const;

  // The results' values exist from the start; they are yet to be given a node.
  std::span<const PirValue> results() const { return results_; }
  DataType ResultType() const;
  void SetLiteral(Attribute literal);

  // Adds the node of type `type` that a row describes; see PirRule.
  void Map(std::string_view type, std::string_view operands, std::string_view results = "Out",
           std::string_view attrs = "");

  // Adds one step of a decomposition and returns its output.
  ValueId Emit(std::string_view type, Graph::Operands inputs, Builder::Attrs attrs = {});
  ValueId Binary(std::string_view type, ValueId x, ValueId y);
  ValueId Scale(ValueId x, double scale, double bias = 0);
  ValueId Cast(ValueId x, DataType dtype);
  ValueId Fill(DataType dtype, double number);  // With no axes.
  // Makes `value`, which must be the latest step's output, a result of the op.
  void Return(ValueId value, size_t result = 0, size_t member = 0);

 private:
  Attribute TypeCode(DataType dtype) const;
  void EditAttr(std::string_view edit);
  void EncodeType(std::string_view attr);
  void MapOperand(size_t index, std::string_view rule, Node& node);
  void MapMutableAttr(size_t index, std::string_view rule, Node& node);
  ValueId Promote(size_t index);
  std::vector<ValueId> Unpack(size_t index);

  Builder& builder_;
  int64_t version_;
  DictionaryAttribute attrs_;
  std::vector<PirValue> operands_;
  std::vector<PirValue> results_;
};

// How to import an op type, and also its in-place form, whose name ends in "_". The lists are
// separated by spaces.
struct PirRule {
  std::string_view type;
  std::string_view becomes;
  // What each operand becomes:
  //   X                        the input X
  //   X^                       the same, cast to the type that the op computes in
  //   -                        nothing
  //   axis#:Tensor             the integer attribute `axis` if it is a literal, else the input
  //   Tensor scale=:Tensor            likewise for a number shape[]:Tensor:Members   likewise for
  //   integers, where the input Members takes them one by one
  // Without the part from the first colon on, the input has the attribute's name.
  std::string_view operands = "X";
  // The output that each result becomes. Those marked "-", and any further ones, are for training.
  std::string_view results = "Out";
  // Attributes carry over, with these changes:
  //   perm>axis   renamed       lower=1       set to an integer
  //   -dtype      dropped       decimals!0    dropped, and refused unless it has this value
  std::string_view attrs;
};

// An op type that needs more than a row.
struct PirRewrite {
  std::string_view type;
  std::string_view becomes;
  void (*import)(PirOp&);
};

std::span<const PirRule> PirRules();
std::span<const PirRewrite> PirRewrites();

}  // namespace oarlock::ir
