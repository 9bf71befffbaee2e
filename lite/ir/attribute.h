// The graph's attributes: immutable, and interned so that equal values are one pointer.
// Widths end at import: every integer is an int64_t and every real number a double.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "oarlock/descriptors.h"

namespace oarlock::ir {

enum class AttributeKind : uint8_t {
  kBool,
  kInt,
  kFloat,
  kStr,
  kInts,
  kFloats,
  kArray,
  kDictionary,
};

struct AttributeStorage {
  AttributeKind kind;
  size_t hash;   // Of the content, so the same in every context and run.
  size_t count;  // Of the elements at `data`.
  const void* data;
};

// A handle that lasts as long as its Context. A default-made one is null.
class Attribute {
 public:
  Attribute() = default;
  explicit Attribute(const AttributeStorage* storage) : storage_(storage) {}

  explicit operator bool() const { return storage_ != nullptr; }
  AttributeKind kind() const { return storage_->kind; }
  size_t hash() const { return storage_ != nullptr ? storage_->hash : 0; }
  const AttributeStorage* storage() const { return storage_; }

  // This attribute as one of the classes below, or a null handle if it is of another kind.
  template <typename T>
  T As() const {
    return T(storage_ != nullptr && kind() == T::kKind ? storage_ : nullptr);
  }

  friend bool operator==(Attribute a, Attribute b) { return a.storage_ == b.storage_; }
  // Orders by kind and then by content.
  friend std::strong_ordering operator<=>(Attribute a, Attribute b);

 protected:
  template <typename T>
  std::span<const T> elements() const {
    if (storage_ == nullptr) return {};
    return {static_cast<const T*>(storage_->data), storage_->count};
  }

 private:
  const AttributeStorage* storage_ = nullptr;
};

template <AttributeKind Kind, typename T>
class ScalarAttribute : public Attribute {
 public:
  static constexpr AttributeKind kKind = Kind;
  using Attribute::Attribute;
  T value() const { return elements<T>()[0]; }
};

template <AttributeKind Kind, typename T>
class ListAttribute : public Attribute {
 public:
  static constexpr AttributeKind kKind = Kind;
  using Attribute::Attribute;
  std::span<const T> values() const { return elements<T>(); }
};

using BoolAttribute = ScalarAttribute<AttributeKind::kBool, bool>;
using IntAttribute = ScalarAttribute<AttributeKind::kInt, int64_t>;
using FloatAttribute = ScalarAttribute<AttributeKind::kFloat, double>;
using IntsAttribute = ListAttribute<AttributeKind::kInts, int64_t>;
using FloatsAttribute = ListAttribute<AttributeKind::kFloats, double>;
using ArrayAttribute = ListAttribute<AttributeKind::kArray, Attribute>;

class StrAttribute : public Attribute {
 public:
  static constexpr AttributeKind kKind = AttributeKind::kStr;
  using Attribute::Attribute;
  std::string_view value() const { return {elements<char>().data(), elements<char>().size()}; }
};

struct NamedAttribute {
  StrAttribute name;
  Attribute value;
  friend bool operator==(const NamedAttribute&, const NamedAttribute&) = default;
};

// Reads `value`, the attribute called `name`, as T: bool, int, int64_t, float, double, std::string,
// std::vector<int64_t> or std::vector<double>. Files disagree on forms, so an integer also reads
// as a bool or a real number, a number as a list of one, and an empty list as any list. Anything
// else, or a null `value`, is an Error.
template <typename T>
AttrView<T> ReadAttribute(Attribute value, std::string_view name);

// A null dictionary reads as an empty one.
class DictionaryAttribute : public Attribute {
 public:
  static constexpr AttributeKind kKind = AttributeKind::kDictionary;
  using Attribute::Attribute;

  // Sorted by name. Interning this key again gives this dictionary.
  std::span<const NamedAttribute> key() const { return elements<NamedAttribute>(); }
  // Null if there is none.
  Attribute Find(std::string_view name) const;
  bool HasAttr(std::string_view name) const { return static_cast<bool>(Find(name)); }

  template <typename T>
  AttrView<T> GetAttr(std::string_view name) const {
    return ReadAttribute<T>(Find(name), name);
  }
  template <typename T>
  AttrView<T> GetAttr(std::string_view name, AttrView<T> fallback) const {
    const Attribute value = Find(name);
    return value ? ReadAttribute<T>(value, name) : fallback;
  }
};

// Owns and uniques attributes. Any thread may call it.
class Context {
 public:
  Context();
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  BoolAttribute Bool(bool value);
  IntAttribute Int(int64_t value);
  FloatAttribute Float(double value);  // Compared by bit pattern.
  StrAttribute Str(std::string_view value);
  IntsAttribute Ints(std::span<const int64_t> values);
  IntsAttribute Ints(std::initializer_list<int64_t> values) {
    return Ints(std::span(values.begin(), values.size()));
  }
  FloatsAttribute Floats(std::span<const double> values);
  ArrayAttribute Array(std::span<const Attribute> values);

  // The entries may come in any order. A repeated name is an Error.
  DictionaryAttribute Dictionary(std::span<const NamedAttribute> entries);
  DictionaryAttribute Dictionary(
      std::initializer_list<std::pair<std::string_view, Attribute>> entries);
  // `base` with `name` set to `value`, or removed if `value` is null.
  DictionaryAttribute With(DictionaryAttribute base, std::string_view name, Attribute value);

 private:
  struct Table;
  std::unique_ptr<Table> table_;
};

// For people: 3, "relu", [1, 1], {axis: 1}.
std::string ToString(Attribute attribute);

}  // namespace oarlock::ir

template <std::derived_from<oarlock::ir::Attribute> T>
struct std::hash<T> {  // NOLINT(bugprone-std-namespace-modification): only for our types.
  size_t operator()(T attribute) const noexcept { return attribute.hash(); }
};
