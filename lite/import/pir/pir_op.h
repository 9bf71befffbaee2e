// One op of a PaddlePaddle 3 program on its way into the graph, and the rules that take it there.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lite/import/op_builder.h"

namespace oarlock::ir {

// An operand or a result: a tensor, a tensor array, or a list of tensors.
struct PirValue {
  std::vector<ValueId> members;  // One, unless this is a list. None for an absent operand.
  bool is_list = false;
  bool is_read = true;  // False for a result that no op takes.
  // As the file declares them, or as a weight is stored. A dimension that is not known is negative.
  std::optional<DataType> dtype;
  std::optional<std::span<const int64_t>> shape;
  // The number, or the list of integers, that an op such as `full` put here. Null for any other.
  Attribute literal;
};

class PirOp : public OpBuilder {
 public:
  PirOp(Builder& builder, DictionaryAttribute attrs, std::vector<PirValue> operands,
        std::vector<PirValue> results);

  // That of the file's format: 1 for PaddlePaddle 3.0, up to 4 for 3.3.
  int64_t version() const { return file().program().version(); }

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

  // Makes `value`, which must not be used afterwards, the op's first result.
  void Return(ValueId value);

 private:
  void EditAttr(std::string_view rule);
  void EncodeType(std::string_view attr);
  void MapOperand(size_t index, std::string_view rule, Node& node);
  void MapMutableAttr(size_t index, std::string_view rule, Node& node);
  ValueId Promote(size_t index);
  std::vector<ValueId> Unpack(size_t index);

  std::vector<PirValue> operands_;
  std::vector<PirValue> results_;
};

// How to import an op type, and also its in-place form, whose name ends in "_". Each list is
// separated by spaces. A *literal* is an operand that `full` or a similar op made, so that its
// numbers are known at import.
struct PirRule {
  std::string_view type;
  // A graph op, or an op that has a rule in expansions/.
  std::string_view becomes;
  // What each operand becomes, in order:
  //
  //   X                        the input X
  //   X^                       the input X, cast to the type that the op computes in
  //   -                        nothing
  //   axis#:Tensor             a literal becomes the integer attribute `axis`,
  //                            and any other operand the input Tensor
  //   scale=:Tensor            the same for a real number
  //   shape[]:Tensor:Members   the same for a list of integers; a list of tensors
  //                            becomes the input Members
  //   shape[]::Members         the same for an op that takes only the members, one by one
  //
  // Where no input is named, as in `axis#`, the input has the attribute's name.
  std::string_view operands = "X";
  // The output that each result becomes. One that ends in "?" is left out unless an op reads it.
  // Those marked "-", and any further ones, are for training.
  std::string_view results = "Out";
  // Attributes carry over, with these changes:
  //
  //   perm>axis    `perm` is renamed to `axis`
  //   lower=1      `lower` is set to the integer 1
  //   lower=1@2    the same, but only from version 2 of the format on
  //   -dtype       `dtype` is dropped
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
