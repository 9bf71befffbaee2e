#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string_view>
#include <type_traits>

#include "oarlock/error.h"
#include "oarlock/export.h"

namespace oarlock {

// IEEE 754 half precision. It stores; arithmetic happens in float.
struct OARLOCK_API Float16 {
  Float16() = default;
  explicit Float16(float value);
  operator float() const;  // NOLINT(google-explicit-constructor)
  uint16_t bits;
};

// The upper half of a float.
struct OARLOCK_API BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value);
  operator float() const;  // NOLINT(google-explicit-constructor)
  uint16_t bits;
};

// In the order of `AllTypes`.
enum class DataType {
  kBool,
  kInt8,
  kUint8,
  kInt16,
  kInt32,
  kInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
};

template <typename... Ts>
struct TypeList {};

using AllTypes =
    TypeList<bool, int8_t, uint8_t, int16_t, int32_t, int64_t, Float16, BFloat16, float, double>;

OARLOCK_API size_t SizeOf(DataType type);
// NumPy's spelling: "bool", "int8", "float32".
OARLOCK_API std::string_view NameOf(DataType type);
OARLOCK_API std::optional<DataType> DataTypeNamed(std::string_view name);
OARLOCK_API std::ostream& operator<<(std::ostream& stream, DataType type);

namespace detail {

template <typename T, typename... Ts>
consteval DataType FindType(TypeList<Ts...>) {
  static_assert((std::is_same_v<T, Ts> || ...), "not an element type");
  int index = 0;
  (void)((std::is_same_v<T, Ts> || (++index, false)) || ...);
  return static_cast<DataType>(index);
}

[[noreturn]] OARLOCK_API void FailOnType(DataType type);

template <typename Visitor, typename T, typename... Rest>
decltype(auto) Visit(DataType type, Visitor& visitor, TypeList<T, Rest...>) {
  if (type == FindType<T>(AllTypes{})) return visitor.template operator()<T>();
  if constexpr (sizeof...(Rest) == 0) {
    FailOnType(type);
  } else {
    return Visit(type, visitor, TypeList<Rest...>{});
  }
}

}  // namespace detail

template <typename T>
inline constexpr DataType kDataTypeOf = detail::FindType<std::remove_cv_t<T>>(AllTypes{});

// Calls `visitor`, such as `[&]<typename T>() {...}`, with the C++ type of `type`. A type that is
// not in `Types` is an Error with the code kUnsupported.
template <typename Types = AllTypes, typename Visitor>
decltype(auto) VisitDataType(DataType type, Visitor&& visitor) {
  return detail::Visit(type, visitor, Types{});
}

}  // namespace oarlock
