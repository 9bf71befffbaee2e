// The means of turning one op into graph ops, whichever format it came from.
#pragma once

#include <string_view>
#include <vector>

#include "lite/import/builder.h"

namespace oarlock::ir {

// Holds the op's attributes and notes which are read, so that none is dropped unseen. It appends
// the *steps*: the nodes that compute what the op did.
class OpBuilder {
 public:
  using Attrs = Builder::Attrs;

  OpBuilder(Builder& builder, DictionaryAttribute attrs);

  Context& context() const { return builder_.context(); }
  const Graph& graph() const { return builder_.graph; }
  const ModelFile& file() const { return builder_.file; }

  // Looking at these does not count as reading them.
  DictionaryAttribute attrs() const { return attrs_; }
  void SetAttr(std::string_view name, Attribute value);  // A null value removes it.
  void RenameAttr(std::string_view from, std::string_view to);

  // Reads an attribute as ReadAttribute() does.
  template <typename T>
  auto Take(std::string_view name) {
    return ReadAttribute<T>(TakeAttribute(name), name);
  }
  template <typename T>
  auto Take(std::string_view name, AttrView<T> fallback) {
    const Attribute value = TakeAttribute(name);
    return value ? ReadAttribute<T>(value, name) : fallback;
  }
  Attribute TakeAttribute(std::string_view name);  // Null if the op lacks it.
  // The named attributes, as far as the op has them.
  DictionaryAttribute TakeAll(std::initializer_list<std::string_view> names);
  // Those that nothing has taken yet, to be put on a node.
  DictionaryAttribute TakeRest();
  // Refuses the op if an attribute that may change its result was not taken.
  void RequireAllTaken(std::string_view type) const;

  // Each adds a step with one output, and returns that.
  ValueId Emit(Node node, std::string_view output);
  ValueId Emit(std::string_view type, Graph::Operands inputs, DictionaryAttribute attrs,
               std::string_view output = "Out");
  ValueId Emit(std::string_view type, Graph::Operands inputs, Attrs attrs = {});
  ValueId Unary(std::string_view type, ValueId x) { return Emit(type, {{"X", x}}); }
  // The operand of lower rank is aligned with the other at `axis`; -1 aligns their last axes.
  ValueId Binary(std::string_view type, ValueId x, ValueId y, int64_t axis = -1);
  ValueId Product(ValueId x, ValueId y, bool transpose_x = false, bool transpose_y = false);
  ValueId Mean(ValueId x, std::span<const int64_t> axes, bool keep_axes = false);
  ValueId Clip(ValueId x, double low, double high);
  ValueId Cast(ValueId x, DataType dtype);
  ValueId Reshape(ValueId x, const Shape& shape);
  ValueId Transpose(ValueId x, const Shape& order);
  ValueId Fill(DataType dtype, double number);  // A tensor with no axes.
  // x * factor + offset. It adds no step, and returns `x`, if that changes nothing.
  ValueId Scale(ValueId x, double factor, double offset = 0);
  // Adds a step that fails the run with `message` unless `condition` is true.
  void Assert(ValueId condition, std::string_view message);

  // Makes the existing value `output` hold `value`, which must not be used afterwards.
  void Give(ValueId value, ValueId output);
  // The steps' outputs are nameless until it is known which of them is the op's result.
  void NameSteps(std::string_view prefix);

 protected:
  bool IsTaken(std::string_view name) const;

  Builder& builder_;
  DictionaryAttribute attrs_;

 private:
  ValueId first_value_;
  size_t first_node_;
  std::vector<std::string_view> taken_;
};

}  // namespace oarlock::ir
