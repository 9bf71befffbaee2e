#include "model_parser/pir/pir_attributes.h"

#include <algorithm>
#include <limits>
#include <variant>

#include "model_parser/base/checks.h"

namespace oarlock::parser {
namespace {

using Complex = std::complex<double>;
using Item = std::variant<int32_t, int64_t, float, double, bool, std::string_view, Complex>;

int32_t ReadInt32(Json number) {
  const int64_t value = number.Integer();
  if (!std::in_range<int32_t>(value)) Invalid("{} does not fit in 32 bits", value);
  return static_cast<int32_t>(value);
}

double ReadReal(Json attr) {
  const std::optional<Json> special = attr.Find("VD");
  if (!special) return attr["D"].Real();
  const std::string_view word = special->String();
  if (word == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (word == "INF") return std::numeric_limits<double>::infinity();
  if (word == "-INF") return -std::numeric_limits<double>::infinity();
  Invalid("'{}' is not a number", word);
}

// [type name, value] or [type name, real part, imaginary part].
Item ReadScalar(Json data) {
  const std::string_view type = data.At(0).String();
  const Json value = data.At(1);
  if (type == "bool") return value.Bool();
  if (type == "int32") return ReadInt32(value);
  if (type == "float32") return static_cast<float>(value.Real());
  if (type.starts_with("complex")) return Complex(value.Real(), data.At(2).Real());
  if (type.starts_with("int") || type.starts_with("uint")) return value.Integer();
  return value.Real();
}

Item ReadItem(Json attr) {
  const std::string_view tag = PirTag(attr);
  if (tag == "a_f32") return static_cast<float>(ReadReal(attr));
  if (tag == "a_f64") return ReadReal(attr);
  const Json data = attr["D"];
  if (tag == "a_i32") return ReadInt32(data);
  if (tag == "a_i64" || tag == "a_index") return data.Integer();
  if (tag == "a_bool") return data.Bool();
  if (tag == "a_scalar") return ReadScalar(data);
  if (tag == "a_c64" || tag == "a_c128") return Complex(data.At(0).Real(), data.At(1).Real());
  if (tag == "a_type") return PirTag(data);
  if (tag == "a_str" || tag == "a_dtype" || tag == "a_layout" || tag == "a_tensorname") {
    return data.String();
  }
  Fail(ErrorCode::kUnsupported, "the attribute type {} is not supported", tag);
}

// The depth of the JSON bounds the recursion.
void Flatten(Json attr, std::vector<Item>& items) {
  const std::string_view tag = PirTag(attr);
  if (tag == "a_array") {
    for (const Json item : attr["D"]) Flatten(item, items);
  } else if (tag == "a_intarray") {
    for (const Json item : attr["D"]) items.emplace_back(item.Integer());
  } else {
    items.push_back(ReadItem(attr));
  }
}

Scalar ToScalar(const Item& item) {
  return std::visit(
      []<typename T>(T value) -> Scalar {
        if constexpr (std::is_same_v<T, std::string_view>) {
          Fail(ErrorCode::kUnsupported, "a list of both text and numbers is not supported");
        } else {
          return value;
        }
      },
      item);
}

// Writes `items` as a list of T, if that is what they all are.
template <typename T>
bool WriteListOf(std::string_view name, const std::vector<Item>& items, FlatWriter& writer) {
  std::vector<T> values;
  for (const Item& item : items) {
    if (!std::holds_alternative<T>(item)) return false;
    values.push_back(std::get<T>(item));
  }
  if constexpr (std::is_same_v<T, std::string_view>) {
    writer.AddStringsAttr(name, values);
  } else {
    writer.AddAttr(name, values);
  }
  return true;
}

template <typename... Ts>
void WriteList(std::string_view name, const std::vector<Item>& items, FlatWriter& writer) {
  if ((WriteListOf<Ts>(name, items, writer) || ...)) return;
  std::vector<Scalar> scalars(items.size());
  std::ranges::transform(items, scalars.begin(), ToScalar);
  writer.AddAttr(name, scalars);
}

}  // namespace

std::string_view PirTag(Json tagged) {
  const std::string_view tag = tagged["#"].String();
  const size_t dot = tag.find('.');
  return dot == std::string_view::npos ? tag : tag.substr(dot + 1);
}

std::vector<int64_t> PirIntegers(Json list) {
  std::vector<int64_t> values;
  for (const Json item : list) values.push_back(item.Integer());
  return values;
}

void WritePirAttr(std::string_view name, Json value, FlatWriter& writer) {
  const std::string_view tag = PirTag(value);
  if (tag == "a_intarray") {
    writer.AddAttr(name, PirIntegers(value["D"]));
  } else if (tag == "a_place") {
    writer.AddAttr(name, std::vector{ReadInt32(value["D"].At(0)), ReadInt32(value["D"].At(1))});
  } else if (tag == "a_array") {
    std::vector<Item> items;
    Flatten(value, items);
    WriteList<int32_t, int64_t, float, double, bool, std::string_view>(name, items, writer);
  } else {
    std::visit(
        [&]<typename T>(T item) {
          if constexpr (std::is_same_v<T, Complex>) {
            writer.AddAttr(name, std::vector<Scalar>{item}, AttrType::kScalar);
          } else {
            writer.AddAttr(name, item);
          }
        },
        ReadItem(value));
  }
}

}  // namespace oarlock::parser
