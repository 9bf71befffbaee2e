#include "oarlock/delegate_params.h"

#include <algorithm>

#include "model_parser/base/fail.h"

namespace oarlock {
namespace {

using Entry = DelegateParams::Entry;

template <typename T>
const T& Get(std::span<const Entry> entries, std::string_view name, std::string_view type) {
  const auto entry = std::ranges::find(entries, name, &Entry::name);
  if (entry == entries.end()) {
    Fail(ErrorCode::kInvalidInput, "there is no delegate parameter '{}'", name);
  }
  const T* value = std::get_if<T>(&entry->value);
  if (value == nullptr) {
    Fail(ErrorCode::kInvalidInput, "the delegate parameter '{}' is not {}", name, type);
  }
  return *value;
}

}  // namespace

DelegateParams& DelegateParams::Set(std::string_view name, Value value) {
  Entry entry{std::string(name), std::move(value), true};
  std::erase_if(entries_, [&](const Entry& old) { return old.name == entry.name; });
  entries_.push_back(std::move(entry));
  return *this;
}

DelegateParams& DelegateParams::SetDefault(std::string_view name, Value value) {
  const auto entry = std::ranges::find(entries_, name, &Entry::name);
  if (entry == entries_.end()) {
    entries_.push_back({std::string(name), std::move(value), false});
  } else if (!entry->given) {
    entry->value = std::move(value);
  }
  return *this;
}

DelegateParams& DelegateParams::Merge(const DelegateParams& other) {
  if (&other == this) return *this;
  for (const Entry& entry : other.entries_) {
    entry.given ? Set(entry.name, entry.value) : SetDefault(entry.name, entry.value);
  }
  return *this;
}

bool DelegateParams::GetBool(std::string_view name) const {
  return Get<bool>(entries_, name, "true or false");
}

int64_t DelegateParams::GetInt(std::string_view name) const {
  return Get<int64_t>(entries_, name, "an integer");
}

const std::string& DelegateParams::GetString(std::string_view name) const {
  return Get<std::string>(entries_, name, "a string");
}

std::optional<int> DelegateParams::Position(std::string_view name) const {
  int position = 0;
  for (const Entry& entry : entries_) {
    if (!entry.given) continue;
    if (entry.name == name) return position;
    ++position;
  }
  return std::nullopt;
}

}  // namespace oarlock
