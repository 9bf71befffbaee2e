// A JSON value to write. It keeps nlohmann/json, which is slow to compile, out of the commands.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace oarlock::cli {

class Json {
 public:
  using Member = std::pair<std::string, Json>;

  // NOLINTBEGIN(google-explicit-constructor): values convert as they do in a JSON literal.
  Json();  // null
  Json(bool value);
  Json(int64_t value);
  Json(double value);  // NaN and the infinities become the strings "nan", "inf" and "-inf".
  Json(std::string_view value);
  Json(const std::string& value) : Json(std::string_view(value)) {}
  Json(const char* value) : Json(std::string_view(value)) {}
  template <std::integral T>
  Json(T value) : Json(static_cast<int64_t>(value)) {}
  // NOLINTEND(google-explicit-constructor)
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  static Json Object(std::initializer_list<Member> members = {});
  static Json Array();
  template <typename Range>
  static Json Array(const Range& items) {
    Json array = Array();
    for (const auto& item : items) array.Add(item);
    return array;
  }

  // `text` must be valid JSON.
  static Json FromText(std::string text);

  void Add(Json item);                         // To an array.
  void Set(std::string_view key, Json value);  // A new key, after the others.

  // ASCII alone, so that a terminal acts on none of it. Bytes that are not UTF-8 become U+FFFD.
  std::string Dump() const;

 private:
  friend struct JsonCodec;
  struct Text {
    std::string json;
  };
  std::variant<std::nullptr_t, bool, int64_t, double, std::string, Text, std::vector<Json>,
               std::vector<Member>>
      value_;
};

}  // namespace oarlock::cli
