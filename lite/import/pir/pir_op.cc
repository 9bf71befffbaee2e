#include "lite/import/pir/pir_op.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "lite/import/complex/complex.h"
#include "model_parser/base/paddle_types.h"

namespace oarlock::ir {
namespace {

// Takes the text before the first `separator` off the front of `text`.
std::string_view CutWord(std::string_view& text, char separator) {
  const std::string_view word = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

int64_t ParseInteger(std::string_view text) {
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// The integers of a literal, which Paddle also writes as a real number.
std::vector<int64_t> IntegersOf(Attribute literal, std::string_view name) {
  if (const auto real = literal.As<FloatAttribute>()) {
    if (!(std::abs(real.value()) < 0x1p63)) {
      Fail(ErrorCode::kInvalidModel, "{} is {}, not an integer", name, real.value());
    }
    return {static_cast<int64_t>(real.value())};
  }
  const auto values = ReadAttribute<std::vector<int64_t>>(literal, name);
  return {values.begin(), values.end()};
}

}  // namespace

PirOp::PirOp(Builder& builder, DictionaryAttribute attrs, std::vector<PirValue> operands,
             std::vector<PirValue> results)
    : OpBuilder(builder, attrs), operands_(std::move(operands)), results_(std::move(results)) {}

const PirValue& PirOp::operand(size_t index) const {
  static const PirValue absent;
  return index < operands_.size() ? operands_[index] : absent;
}

ValueId PirOp::Tensor(size_t index) const {
  if (!HasOperand(index) || operand(index).is_list) {
    Fail(ErrorCode::kInvalidModel, "operand {} must be a tensor", index);
  }
  return operand(index).members[0];
}

int64_t PirOp::Dim(size_t index, size_t axis) const {
  const auto& shape = operand(index).shape;
  return shape && axis < shape->size() ? (*shape)[axis] : -1;
}

DataType PirOp::Type(size_t index) const {
  const std::optional<DataType> dtype = operand(index).dtype;
  if (!dtype) Fail(ErrorCode::kUnsupported, "the type of operand {} is not supported", index);
  return *dtype;
}

DataType PirOp::ResultType() const {
  const std::optional<DataType> dtype = results_.empty() ? std::nullopt : results_[0].dtype;
  if (!dtype) Fail(ErrorCode::kUnsupported, "the type of the result is not supported");
  return *dtype;
}

void PirOp::SetLiteral(Attribute literal) {
  if (!results_.empty()) results_[0].literal = literal;
}

void PirOp::Map(std::string_view type, std::string_view operands, std::string_view results,
                std::string_view attrs) {
  while (!attrs.empty()) EditAttr(CutWord(attrs, ' '));
  EncodeType("dtype");
  EncodeType("out_dtype");

  Node node{.type = context().Str(type)};
  for (size_t index = 0; index < operands_.size(); ++index) {
    const std::string_view rule = CutWord(operands, ' ');
    const bool is_empty_list = operands_[index].is_list && rule.find('[') != std::string_view::npos;
    if (HasOperand(index) || is_empty_list) MapOperand(index, rule, node);
  }
  for (const PirValue& result : results_) {
    std::string_view word = CutWord(results, ' ');
    if (word.empty() || word == "-" || (word.ends_with('?') && !result.is_read)) continue;
    const StrAttribute slot = context().Str(CutWord(word, '?'));
    for (const ValueId member : result.members) node.outputs.push_back({slot, member});
  }
  node.attrs = TakeRest();
  builder_.Add(std::move(node));
}

void PirOp::EditAttr(std::string_view rule) {
  const std::string_view edit = CutWord(rule, '@');
  if (!rule.empty() && version() < ParseInteger(rule)) return;
  if (edit[0] == '-') return SetAttr(edit.substr(1), {});
  const size_t mark = edit.find_first_of(">=");
  const std::string_view name = edit.substr(0, mark);
  const std::string_view argument = edit.substr(mark + 1);
  if (edit[mark] == '>') return RenameAttr(name, argument);
  SetAttr(name, context().Int(ParseInteger(argument)));
}

// Graph ops name a type by Paddle's code.
void PirOp::EncodeType(std::string_view attr) {
  const auto name = attrs_.Find(attr).As<StrAttribute>();
  if (!name) return;
  if (name.value() == "complex64") return SetAttr(attr, context().Int(kPaddleComplex64));
  if (name.value() == "complex128") return SetAttr(attr, context().Int(kPaddleComplex128));
  const std::optional<DataType> dtype = DataTypeNamed(name.value());
  if (!dtype && !name.value().starts_with("Undefined")) {
    Fail(ErrorCode::kUnsupported, "the type {} is not supported", name.value());
  }
  SetAttr(attr, dtype ? context().Int(ToPaddleType(*dtype)) : Attribute());
}

void PirOp::MapOperand(size_t index, std::string_view rule, Node& node) {
  if (rule.empty()) Fail(ErrorCode::kUnsupported, "operand {} is not supported", index);
  if (rule == "-") return;
  if (rule.find_first_of("#=[") != std::string_view::npos) return MapMutableAttr(index, rule, node);
  if (rule.ends_with('^')) {
    node.inputs.push_back({context().Str(CutWord(rule, '^')), Promote(index)});
    return;
  }
  for (const ValueId member : operand(index).members) {
    node.inputs.push_back({context().Str(rule), member});
  }
}

void PirOp::MapMutableAttr(size_t index, std::string_view rule, Node& node) {
  const std::string_view attr = CutWord(rule, ':');
  const std::string_view name = attr.substr(0, attr.find_first_of("#=["));
  const std::string_view tensor_slot = rule.empty() ? name : CutWord(rule, ':');
  const std::string_view members_slot = rule.empty() ? name : rule;
  const PirValue& value = operand(index);

  if (value.literal && attr.ends_with('=') && value.literal.As<FloatAttribute>()) {
    SetAttr(name, value.literal);
  } else if (value.literal) {
    const std::vector<int64_t> integers = IntegersOf(value.literal, name);
    const bool is_list = attr.ends_with(']') || integers.size() != 1;
    SetAttr(name, is_list ? Attribute(context().Ints(integers)) : context().Int(integers[0]));
  } else if (!value.is_list && !tensor_slot.empty()) {
    node.inputs.push_back({context().Str(tensor_slot), Tensor(index)});
  } else {
    for (const ValueId member : value.is_list ? value.members : Unpack(index)) {
      node.inputs.push_back({context().Str(members_slot), member});
    }
  }
}

// A comparison computes in the wider of its operands' types, and other ops in that of their result.
ValueId PirOp::Promote(size_t index) {
  if (!results_.empty() && !results_[0].dtype) return Tensor(index);  // It is complex.
  DataType wanted = ResultType();
  if (wanted == DataType::kBool) wanted = std::max(Type(0), Type(HasOperand(1) ? 1 : 0));
  return Type(index) == wanted ? Tensor(index) : Cast(Tensor(index), wanted);
}

// The elements of a short vector, each as a tensor.
std::vector<ValueId> PirOp::Unpack(size_t index) {
  const auto& shape = operand(index).shape;
  if (shape && shape->empty()) return {Tensor(index)};
  const int64_t count = shape && shape->size() == 1 ? (*shape)[0] : -1;
  constexpr int64_t kLongest = 4096;
  if (count < 1 || count > kLongest) {
    Fail(ErrorCode::kUnsupported, "operand {} must be a short vector of a declared length", index);
  }
  if (count == 1) return {Tensor(index)};
  Node node = builder_.graph.MakeNode(
      "split", {{"X", Tensor(index)}}, {},
      context().Dictionary({{"axis", context().Int(0)}, {"num", context().Int(count)}}));
  std::vector<ValueId> members(count);
  for (ValueId& member : members) {
    member = builder_.graph.AddValue("");
    node.outputs.push_back({context().Str("Out"), member});
  }
  builder_.Add(std::move(node));
  return members;
}

void PirOp::Return(ValueId value) {
  if (results_.empty() || results_[0].members.empty()) {
    Fail(ErrorCode::kInvalidModel, "the result is missing");
  }
  Give(value, results_[0].members[0]);
}

}  // namespace oarlock::ir
