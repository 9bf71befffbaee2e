#include "lite/ir/attribute.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <memory_resource>
#include <mutex>
#include <unordered_set>

#include "model_parser/base/fail.h"
#include "model_parser/base/name_order.h"

namespace oarlock::ir {
namespace {

size_t ElementSize(AttributeKind kind) {
  switch (kind) {
    case AttributeKind::kBool:
    case AttributeKind::kStr:
      return 1;
    case AttributeKind::kArray:
      return sizeof(Attribute);
    case AttributeKind::kDictionary:
      return sizeof(NamedAttribute);
    default:
      return 8;
  }
}

std::string_view Bytes(const AttributeStorage& storage) {
  return {static_cast<const char*>(storage.data), storage.count * ElementSize(storage.kind)};
}

template <typename T>
std::span<const T> Elements(const AttributeStorage& storage) {
  return {static_cast<const T*>(storage.data), storage.count};
}

size_t Mix(size_t seed, size_t value) { return (seed ^ value) * 0x100000001b3U + (seed >> 29); }

size_t HashContent(const AttributeStorage& key) {
  size_t hash = Mix(key.count, static_cast<size_t>(key.kind));
  if (key.kind == AttributeKind::kArray) {
    for (const Attribute item : Elements<Attribute>(key)) hash = Mix(hash, item.hash());
  } else if (key.kind == AttributeKind::kDictionary) {
    for (const NamedAttribute& entry : Elements<NamedAttribute>(key)) {
      hash = Mix(Mix(hash, entry.name.hash()), entry.value.hash());
    }
  } else {
    hash = Mix(hash, std::hash<std::string_view>()(Bytes(key)));
  }
  return hash;
}

template <typename T, typename Compare = std::compare_three_way>
std::strong_ordering CompareElements(Attribute a, Attribute b, Compare compare = {}) {
  const auto left = Elements<T>(*a.storage());
  const auto right = Elements<T>(*b.storage());
  return std::lexicographical_compare_three_way(left.begin(), left.end(), right.begin(),
                                                right.end(), compare);
}

template <typename T, typename Print>
std::string Join(Attribute list, Print print) {
  std::string text;
  for (const T& item : Elements<T>(*list.storage()))
    text += (text.empty() ? "" : ", ") + print(item);
  return text;
}

template <typename T>
bool IsListOf(Attribute value) {
  const bool ints = std::is_same_v<T, int64_t>;
  return value.kind() == (ints ? AttributeKind::kInts : AttributeKind::kFloats) ||
         value.kind() == (ints ? AttributeKind::kInt : AttributeKind::kFloat);
}

}  // namespace

std::strong_ordering operator<=>(Attribute a, Attribute b) {
  if (a == b || !a || !b) return static_cast<bool>(a) <=> static_cast<bool>(b);
  if (a.kind() != b.kind()) return a.kind() <=> b.kind();
  switch (a.kind()) {
    case AttributeKind::kBool:
    case AttributeKind::kStr:
      return Bytes(*a.storage()) <=> Bytes(*b.storage());
    case AttributeKind::kInt:
    case AttributeKind::kInts:
      return CompareElements<int64_t>(a, b);
    case AttributeKind::kFloat:
    case AttributeKind::kFloats:
      return CompareElements<double>(a, b,
                                     [](double x, double y) { return std::strong_order(x, y); });
    case AttributeKind::kArray:
      return CompareElements<Attribute>(a, b);
    default:
      return CompareElements<NamedAttribute>(a, b, [](NamedAttribute x, NamedAttribute y) {
        return x.name != y.name ? x.name <=> y.name : x.value <=> y.value;
      });
  }
}

template <typename T>
AttrView<T> ReadAttribute(Attribute value, std::string_view name) {
  if (!value) Fail(ErrorCode::kInvalidModel, "the attribute {} is missing", name);
  if constexpr (std::is_same_v<T, std::string>) {
    if (const auto text = value.As<StrAttribute>()) return text.value();
  } else if constexpr (std::is_arithmetic_v<T>) {
    if (const auto flag = value.As<BoolAttribute>()) return flag.value();
    if (const auto whole = value.As<IntAttribute>()) {
      const auto narrow = static_cast<T>(whole.value());
      if (!std::is_same_v<T, int> || narrow == whole.value()) return narrow;
    }
    if constexpr (std::is_floating_point_v<T>) {
      if (const auto real = value.As<FloatAttribute>()) return static_cast<T>(real.value());
    }
  } else {
    using Element = typename T::value_type;
    if (value.storage()->count == 0) return {};
    if (IsListOf<Element>(value)) return Elements<Element>(*value.storage());
  }
  Fail(ErrorCode::kInvalidModel, "the attribute {} has the wrong type or range: {:.80}", name,
       ToString(value));
}

template bool ReadAttribute<bool>(Attribute, std::string_view);
template int ReadAttribute<int>(Attribute, std::string_view);
template int64_t ReadAttribute<int64_t>(Attribute, std::string_view);
template float ReadAttribute<float>(Attribute, std::string_view);
template double ReadAttribute<double>(Attribute, std::string_view);
template std::string_view ReadAttribute<std::string>(Attribute, std::string_view);
template std::span<const int64_t> ReadAttribute<std::vector<int64_t>>(Attribute, std::string_view);
template std::span<const double> ReadAttribute<std::vector<double>>(Attribute, std::string_view);

Attribute DictionaryAttribute::Find(std::string_view name) const {
  const auto entries = key();
  const auto found = std::partition_point(
      entries.begin(), entries.end(),
      [&](NamedAttribute entry) { return kNameOrder(entry.name.value(), name); });
  return found != entries.end() && found->name.value() == name ? found->value : Attribute();
}

struct Context::Table {
  struct Hash {
    size_t operator()(const AttributeStorage& storage) const noexcept { return storage.hash; }
  };
  // Nested attributes are already unique, so comparing their pointers compares their content.
  struct Equal {
    bool operator()(const AttributeStorage& a, const AttributeStorage& b) const {
      return a.hash == b.hash && a.kind == b.kind && Bytes(a) == Bytes(b);
    }
  };

  // The look-up borrows `data`; only a miss copies it.
  template <typename T>
  T Intern(const void* data, size_t count) {
    AttributeStorage key{T::kKind, 0, count, data};
    key.hash = HashContent(key);
    const std::scoped_lock lock(mutex);
    if (const auto found = known.find(key); found != known.end()) return T(&*found);
    const std::string_view bytes = Bytes(key);
    auto* copy = static_cast<char*>(arena.allocate(bytes.size() + 1, alignof(int64_t)));
    bytes.copy(copy, bytes.size());
    key.data = copy;
    return T(&*known.insert(key).first);
  }

  std::mutex mutex;
  std::pmr::monotonic_buffer_resource arena;
  std::unordered_set<AttributeStorage, Hash, Equal> known;
};

Context::Context() : table_(std::make_unique<Table>()) {}
Context::~Context() = default;

BoolAttribute Context::Bool(bool value) { return table_->Intern<BoolAttribute>(&value, 1); }
IntAttribute Context::Int(int64_t value) { return table_->Intern<IntAttribute>(&value, 1); }
FloatAttribute Context::Float(double value) { return table_->Intern<FloatAttribute>(&value, 1); }

StrAttribute Context::Str(std::string_view value) {
  return table_->Intern<StrAttribute>(value.data(), value.size());
}

IntsAttribute Context::Ints(std::span<const int64_t> values) {
  return table_->Intern<IntsAttribute>(values.data(), values.size());
}

FloatsAttribute Context::Floats(std::span<const double> values) {
  return table_->Intern<FloatsAttribute>(values.data(), values.size());
}

ArrayAttribute Context::Array(std::span<const Attribute> values) {
  return table_->Intern<ArrayAttribute>(values.data(), values.size());
}

DictionaryAttribute Context::Dictionary(std::span<const NamedAttribute> entries) {
  std::vector<NamedAttribute> sorted(entries.begin(), entries.end());
  std::ranges::sort(sorted, kNameOrder, [](NamedAttribute entry) { return entry.name.value(); });
  const auto repeated =
      std::adjacent_find(sorted.begin(), sorted.end(),
                         [](NamedAttribute a, NamedAttribute b) { return a.name == b.name; });
  if (repeated != sorted.end()) {
    Fail(ErrorCode::kInvalidModel, "the attribute {} is given twice", repeated->name.value());
  }
  return table_->Intern<DictionaryAttribute>(sorted.data(), sorted.size());
}

DictionaryAttribute Context::Dictionary(
    std::initializer_list<std::pair<std::string_view, Attribute>> entries) {
  std::vector<NamedAttribute> named;
  for (const auto& [name, value] : entries) named.push_back({Str(name), value});
  return Dictionary(named);
}

DictionaryAttribute Context::With(DictionaryAttribute base, std::string_view name,
                                  Attribute value) {
  std::vector<NamedAttribute> entries;
  for (const NamedAttribute& entry : base.key()) {
    if (entry.name.value() != name) entries.push_back(entry);
  }
  if (value) entries.push_back({Str(name), value});
  return Dictionary(entries);
}

std::string ToString(Attribute attribute) {
  if (!attribute) return "none";
  const auto number = [](auto value) { return fmt::format("{}", value); };
  switch (attribute.kind()) {
    case AttributeKind::kBool:
      return Join<bool>(attribute, number);
    case AttributeKind::kInt:
      return Join<int64_t>(attribute, number);
    case AttributeKind::kFloat:
      return Join<double>(attribute, number);
    case AttributeKind::kStr:
      return fmt::format("\"{}\"", attribute.As<StrAttribute>().value());
    case AttributeKind::kInts:
      return fmt::format("[{}]", Join<int64_t>(attribute, number));
    case AttributeKind::kFloats:
      return fmt::format("[{}]", Join<double>(attribute, number));
    case AttributeKind::kArray:
      return fmt::format("[{}]",
                         Join<Attribute>(attribute, [](Attribute item) { return ToString(item); }));
    default:
      return fmt::format("{{{}}}", Join<NamedAttribute>(attribute, [](NamedAttribute entry) {
                           return fmt::format("{}: {}", entry.name.value(), ToString(entry.value));
                         }));
  }
}

}  // namespace oarlock::ir
