#include "lite/import/op_builder.h"

#include <algorithm>

#include "lite/import/unread_attributes.h"
#include "model_parser/base/paddle_types.h"

namespace oarlock::ir {

OpBuilder::OpBuilder(Builder& builder, DictionaryAttribute attrs)
    : builder_(builder),
      attrs_(attrs),
      first_value_(static_cast<ValueId>(builder.graph.values.size())),
      first_node_(builder.graph.nodes.size()) {}

void OpBuilder::SetAttr(std::string_view name, Attribute value) {
  attrs_ = context().With(attrs_, name, value);
  std::erase(taken_, name);
}

void OpBuilder::RenameAttr(std::string_view from, std::string_view to) {
  const Attribute value = attrs_.Find(from);
  if (!value) return;
  SetAttr(from, {});
  SetAttr(to, value);
}

Attribute OpBuilder::TakeAttribute(std::string_view name) {
  for (const auto& [key, value] : attrs_.key()) {
    if (key.value() != name) continue;
    taken_.push_back(key.value());
    return value;
  }
  return {};
}

DictionaryAttribute OpBuilder::TakeAll(std::initializer_list<std::string_view> names) {
  std::vector<NamedAttribute> entries;
  for (const std::string_view name : names) {
    if (const Attribute value = TakeAttribute(name)) {
      entries.push_back({context().Str(name), value});
    }
  }
  return context().Dictionary(entries);
}

DictionaryAttribute OpBuilder::TakeRest() {
  std::vector<NamedAttribute> rest;
  for (const NamedAttribute& attr : attrs_.key()) {
    if (!IsTaken(attr.name.value())) rest.push_back(attr);
  }
  for (const NamedAttribute& attr : rest) taken_.push_back(attr.name.value());
  return context().Dictionary(rest);
}

bool OpBuilder::IsTaken(std::string_view name) const {
  return std::ranges::find(taken_, name) != taken_.end();
}

void OpBuilder::RequireAllTaken(std::string_view type) const {
  for (const auto& [name, value] : attrs_.key()) {
    if (!IsTaken(name.value())) RequireHarmless(type, name.value(), value);
  }
}

ValueId OpBuilder::Emit(Node node, std::string_view output) {
  const ValueId out = builder_.graph.AddValue("");
  node.outputs = {{context().Str(output), out}};
  builder_.Add(std::move(node));
  return out;
}

ValueId OpBuilder::Emit(std::string_view type, Graph::Operands inputs, DictionaryAttribute attrs,
                        std::string_view output) {
  return Emit(graph().MakeNode(type, inputs, {}, attrs), output);
}

ValueId OpBuilder::Emit(std::string_view type, Graph::Operands inputs, Attrs attrs) {
  return Emit(type, inputs, context().Dictionary(attrs));
}

ValueId OpBuilder::Binary(std::string_view type, ValueId x, ValueId y, int64_t axis) {
  if (axis == -1) return Emit(type, {{"X", x}, {"Y", y}});
  return Emit(type, {{"X", x}, {"Y", y}}, {{"axis", context().Int(axis)}});
}

ValueId OpBuilder::Product(ValueId x, ValueId y, bool transpose_x, bool transpose_y) {
  return Emit("matmul_v2", {{"X", x}, {"Y", y}},
              {{"trans_x", context().Bool(transpose_x)}, {"trans_y", context().Bool(transpose_y)}});
}

ValueId OpBuilder::Mean(ValueId x, std::span<const int64_t> axes, bool keep_axes) {
  return Emit("reduce_mean", {{"X", x}},
              {{"dim", context().Ints(axes)}, {"keep_dim", context().Bool(keep_axes)}});
}

ValueId OpBuilder::Clip(ValueId x, double low, double high) {
  return Emit("clip", {{"X", x}}, {{"min", context().Float(low)}, {"max", context().Float(high)}});
}

ValueId OpBuilder::Cast(ValueId x, DataType dtype) {
  return Emit("cast", {{"X", x}}, {{"out_dtype", context().Int(ToPaddleType(dtype))}});
}

ValueId OpBuilder::Reshape(ValueId x, const Shape& shape) {
  return Emit("reshape2", {{"X", x}}, {{"shape", context().Ints(shape.dims())}});
}

ValueId OpBuilder::Transpose(ValueId x, const Shape& order) {
  return Emit("transpose2", {{"X", x}}, {{"axis", context().Ints(order.dims())}});
}

ValueId OpBuilder::Fill(DataType dtype, double number) {
  return Emit("fill_constant", {},
              {{"dtype", context().Int(ToPaddleType(dtype))},
               {"shape", context().Ints({})},
               {"value", context().Float(number)}});
}

ValueId OpBuilder::Scale(ValueId x, double factor, double offset) {
  if (factor == 1 && offset == 0) return x;
  return Emit("scale", {{"X", x}},
              {{"scale", context().Float(factor)}, {"bias", context().Float(offset)}});
}

void OpBuilder::Assert(ValueId condition, std::string_view message) {
  builder_.Add(graph().MakeNode("assert", {{"Cond", condition}}, {},
                                context().Dictionary({{"message", context().Str(message)}})));
}

void OpBuilder::Give(ValueId value, ValueId output) {
  if (value < first_value_ || graph().ConstantOf(value) != nullptr) value = Unary("assign", value);
  for (Node& node : std::span(builder_.graph.nodes).subspan(first_node_)) {
    for (std::vector<Operand>* operands : {&node.inputs, &node.outputs}) {
      for (Operand& operand : *operands) {
        if (operand.value == value) operand.value = output;
      }
    }
  }
}

void OpBuilder::NameSteps(std::string_view prefix) {
  for (Value& value : std::span(builder_.graph.values).subspan(first_value_)) {
    if (value.name.empty()) value.name = builder_.UniqueName(std::string(prefix) + "/step");
  }
}

}  // namespace oarlock::ir
