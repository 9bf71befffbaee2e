#include "tests/robustness/fuzz/mutate_json.h"

#include <cstdint>
#include <nlohmann/json.hpp>
#include <random>

#include "model_parser/base/bytes.h"

namespace oarlock::fuzz {
namespace {

using Json = nlohmann::json;

struct Place {
  std::string_view key;  // Of the nearest member that holds the value.
  Json* value;
};

// The lists of flags under "OA" are most of a file, and nearly all are never read.
void Collect(std::string_view key, Json& value, std::vector<Place>& places) {
  if (key == "OA" || key == "DA" || key == "QA" || key == "base_code") return;
  if (!value.is_object()) places.push_back({key, &value});
  for (auto item = value.begin(); value.is_structured() && item != value.end(); ++item) {
    Collect(value.is_object() ? std::string_view(item.key()) : key, *item, places);
  }
}

void ChangeList(Json& list, std::mt19937& random) {
  if (list.empty()) return list.push_back(1);
  const auto pick = [&] { return list.begin() + static_cast<int>(random() % list.size()); };
  const auto choice = random() % 3;
  if (choice == 0) {
    list.erase(pick());
  } else if (choice == 1) {
    const Json copy = *pick();
    list.insert(pick(), copy);
  } else {
    const auto first = pick();
    std::iter_swap(first, pick());
  }
}

void Change(Json& root, std::mt19937& random) {
  std::vector<Place> places;
  Collect("", root, places);
  const auto [key, value] = places[random() % places.size()];
  constexpr int64_t kExtremes[] = {INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, 1 << 30, 127};
  const int64_t small = static_cast<int64_t>(random() % 12) - 2;
  const int64_t number = random() % 4 == 0 ? kExtremes[random() % std::size(kExtremes)] : small;
  if (value->is_array()) {
    ChangeList(*value, random);
  } else if (value->is_boolean()) {
    *value = !value->get<bool>();
  } else if (value->is_number_float()) {
    *value = static_cast<double>(number) / (random() % 2 == 0 ? 1 : 4);
  } else if (value->is_number() && key != "%") {
    *value = number;
  } else {
    // Another op, type, attribute or operand of the same file.
    std::erase_if(places, [key = key, type = value->type()](Place other) {
      return other.key != key || other.value->type() != type;
    });
    *value = *places[random() % places.size()].value;
  }
}

}  // namespace

std::vector<std::byte> MutateJson(std::span<const std::byte> text, unsigned seed) {
  Json root = Json::parse(parser::AsText(text));
  std::mt19937 random(seed);
  for (auto count = 1 + random() % 3; count > 0; --count) Change(root, random);
  std::vector<std::byte> changed;
  parser::Append(changed, parser::AsBytes(root.dump()));
  return changed;
}

}  // namespace oarlock::fuzz
