#include "lite/convert/paddle_ops.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "model_parser/base/fail.h"
#include "model_parser/platform/reals.h"

namespace oarlock::convert {
namespace {

// An optional slot ends in "?". An attribute is name:TYPE=default, where "@" after the type says
// that a variable may stand for it.
struct Row {
  std::string_view type;
  std::string_view inputs;
  std::string_view outputs;
  std::string_view attrs;
};

constexpr Row kRows[] = {
#include "lite/convert/paddle_ops.inc"
};

std::vector<SlotDefinition> ParseSlots(std::string_view text) {
  std::vector<SlotDefinition> slots;
  for (const std::string_view word : SplitWords(text)) {
    slots.push_back({word.substr(0, word.find('?')), word.ends_with('?')});
  }
  return slots;
}

template <typename T>
std::vector<T> ParseNumbers(std::string_view text) {
  std::vector<T> numbers;
  for (const std::string_view word : SplitWords(text, ',')) {
    if constexpr (std::is_integral_v<T>) {
      std::from_chars(word.data(), word.data() + word.size(), numbers.emplace_back());
    } else {
      numbers.push_back(platform::ParseReal(word).value());
    }
  }
  return numbers;
}

ir::Attribute ParseDefault(AttrType type, std::string_view text, ir::Context& context) {
  switch (type) {
    case AttrType::kString:
      return context.Str(text);
    case AttrType::kInt:
    case AttrType::kLong:
    case AttrType::kBoolean:
      return context.Int(ParseNumbers<int64_t>(text).at(0));
    case AttrType::kInts:
    case AttrType::kLongs:
      return context.Ints(ParseNumbers<int64_t>(text));
    case AttrType::kFloats:
    case AttrType::kFloat64s:
    case AttrType::kScalars:
      return context.Floats(ParseNumbers<double>(text));
    default:
      return context.Float(ParseNumbers<double>(text).at(0));
  }
}

AttrDefinition ParseAttr(std::string_view word, ir::Context& context) {
  const size_t colon = word.find(':');
  const size_t equals = word.find('=');
  const std::string_view type_name = word.substr(colon + 1, word.find_first_of("@=") - colon - 1);
  int code = 0;
  while (NameOf(static_cast<AttrType>(code)) != type_name) ++code;
  const auto type = static_cast<AttrType>(code);
  return {word.substr(0, colon), type, word.find('@') < equals,
          equals == std::string_view::npos ? ir::Attribute()
                                           : ParseDefault(type, word.substr(equals + 1), context)};
}

// The ends of a slice are often the largest int64, and the largest int32 means the same.
int32_t Narrow(int64_t value) {
  return static_cast<int32_t>(std::clamp<int64_t>(value, -INT32_MAX, INT32_MAX));
}

std::vector<Scalar> ToScalars(ir::Attribute value, std::string_view name) {
  if (const auto array = value.As<ir::ArrayAttribute>()) {
    std::vector<Scalar> scalars;
    for (const ir::Attribute item : array.values()) scalars.push_back(ToScalars(item, name).at(0));
    return scalars;
  }
  if (const auto flag = value.As<ir::BoolAttribute>()) return {flag.value()};
  if (value.As<ir::IntAttribute>() || value.As<ir::IntsAttribute>()) {
    const auto integers = ir::ReadAttribute<std::vector<int64_t>>(value, name);
    return {integers.begin(), integers.end()};
  }
  const auto reals = ir::ReadAttribute<std::vector<double>>(value, name);
  return {reals.begin(), reals.end()};
}

std::vector<double> ToReals(ir::Attribute value, std::string_view name) {
  if (const auto integers = value.As<ir::IntsAttribute>()) {
    return {integers.values().begin(), integers.values().end()};
  }
  const auto reals = ir::ReadAttribute<std::vector<double>>(value, name);
  return {reals.begin(), reals.end()};
}

}  // namespace

bool HasWord(std::string_view text, std::string_view word) {
  return text.find(word) != std::string_view::npos &&
         !FindWord(text, [&](std::string_view each) { return each == word; }).empty();
}

std::optional<PaddleOp> FindPaddleOp(std::string_view type, ir::Context& context) {
  const Row* row = std::ranges::find(kRows, type, &Row::type);
  if (row == std::end(kRows)) return std::nullopt;
  PaddleOp op{ParseSlots(row->inputs), ParseSlots(row->outputs)};
  for (const std::string_view word : SplitWords(row->attrs)) {
    op.attrs.push_back(ParseAttr(word, context));
  }
  return op;
}

build::Attr ToFileAttr(const AttrDefinition& definition, ir::Attribute value) {
  using ir::ReadAttribute;
  const std::string_view name = definition.name;
  switch (definition.type) {
    case AttrType::kBoolean:
      return ReadAttribute<bool>(value, name);
    case AttrType::kInt:
      return Narrow(ReadAttribute<int64_t>(value, name));
    case AttrType::kBlock:
      return build::BlockIndex{ReadAttribute<int>(value, name)};
    case AttrType::kLong:
      return ReadAttribute<int64_t>(value, name);
    case AttrType::kFloat:
      return ReadAttribute<float>(value, name);
    case AttrType::kFloat64:
      return ReadAttribute<double>(value, name);
    case AttrType::kString:
      return std::string(ReadAttribute<std::string>(value, name));
    case AttrType::kInts: {
      const auto wide = ReadAttribute<std::vector<int64_t>>(value, name);
      std::vector<int32_t> narrow(wide.size());
      std::ranges::transform(wide, narrow.begin(), Narrow);
      return narrow;
    }
    case AttrType::kLongs: {
      const auto integers = ReadAttribute<std::vector<int64_t>>(value, name);
      return std::vector(integers.begin(), integers.end());
    }
    case AttrType::kFloats: {
      const std::vector<double> reals = ToReals(value, name);
      return std::vector<float>(reals.begin(), reals.end());
    }
    case AttrType::kFloat64s:
      return ToReals(value, name);
    case AttrType::kScalars:
      return ToScalars(value, name);
    default:
      Fail(ErrorCode::kUnsupported, "with the {} attribute {}", NameOf(definition.type), name);
  }
}

}  // namespace oarlock::convert
