#include "tools/cli/print/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace oarlock::cli {

struct JsonCodec {
  using Tree = nlohmann::ordered_json;

  template <typename Scalar>
  Tree operator()(const Scalar& scalar) const {
    return scalar;
  }
  Tree operator()(const Json::Text& text) const { return Tree::parse(text.json); }
  Tree operator()(const std::vector<Json>& items) const {
    Tree array = Tree::array();
    for (const Json& item : items) array.push_back(Encode(item));
    return array;
  }
  Tree operator()(const std::vector<Json::Member>& members) const {
    Tree::object_t object;
    // Appending spares the search for the key, which is linear.
    for (const auto& [key, value] : members) object.emplace_back(key, Encode(value));
    return object;
  }
  static Tree Encode(const Json& json) { return std::visit(JsonCodec(), json.value_); }
};

Json::Json() = default;
Json::Json(bool value) : value_(value) {}
Json::Json(int64_t value) : value_(value) {}
Json::Json(double value) : value_(value) {
  if (std::isnan(value)) value_ = std::string("nan");
  if (std::isinf(value)) value_ = std::string(value > 0 ? "inf" : "-inf");
}
Json::Json(std::string_view value) : value_(std::string(value)) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json Json::Object(std::initializer_list<Member> members) {
  Json object;
  object.value_.emplace<std::vector<Member>>(members);
  return object;
}

Json Json::Array() {
  Json array;
  array.value_.emplace<std::vector<Json>>();
  return array;
}

Json Json::FromText(std::string text) {
  Json json;
  json.value_ = Text{std::move(text)};
  return json;
}

void Json::Add(Json item) { std::get<std::vector<Json>>(value_).push_back(std::move(item)); }

void Json::Set(std::string_view key, Json value) {
  std::get<std::vector<Member>>(value_).emplace_back(key, std::move(value));
}

std::string Json::Dump() const {
  return JsonCodec::Encode(*this).dump(2, ' ', /*ensure_ascii=*/true,
                                       JsonCodec::Tree::error_handler_t::replace);
}

}  // namespace oarlock::cli
