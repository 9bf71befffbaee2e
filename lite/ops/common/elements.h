// Conversions between element types, and arithmetic that is defined for every value.
//
// To keep the code small, kernels compute in four working types. The half types go through float,
// and bool and the narrow integers through int32.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "lite/ops/op_context.h"

namespace oarlock::ops {

using WorkingTypes = TypeList<float, int64_t, int32_t, double>;
using RealTypes = TypeList<float, double>;
using IntegerTypes = TypeList<int64_t, int32_t>;

inline bool IsReal(DataType type) { return type >= DataType::kFloat16; }
DataType WorkingType(DataType type);
// The narrowest type for the values of both. A real type wins over any integer.
DataType CommonType(DataType a, DataType b);
void RequireReal(DataType type);

// Integers wrap. A real number that int32 or int64 cannot hold becomes the lowest value, as it
// does in Paddle on x86.
template <typename To, typename From>
To Convert(From value) {
  if constexpr (std::is_class_v<From>) {
    return Convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_class_v<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    using Whole = std::conditional_t<sizeof(To) == sizeof(int64_t), int64_t, int32_t>;
    constexpr Whole kLowest = std::numeric_limits<Whole>::min();
    const bool fits = std::abs(value) < -static_cast<From>(kLowest);
    return static_cast<To>(fits ? static_cast<Whole>(value) : kLowest);
  } else {
    return static_cast<To>(value);
  }
}

void ConvertElements(DataType from, const void* source, DataType to, void* destination,
                     int64_t count);

// The elements of `tensor` as `type`: its own, or a copy in scratch memory.
const void* ElementsAs(OpContext& op, const Tensor& tensor, DataType type);
template <typename T>
const T* ElementsAs(OpContext& op, const Tensor& tensor) {
  return static_cast<const T*>(ElementsAs(op, tensor, kDataTypeOf<T>));
}

// Has `fill` write the elements of `out` as T, and converts them if `out` has another type.
template <typename T, typename Fill>
void FillAs(OpContext& op, Tensor& out, Fill fill) {
  T* result = out.dtype == kDataTypeOf<T> ? out.data<T>() : op.Scratch<T>(out.size()).data();
  fill(result);
  if (result != out.bytes)
    ConvertElements(kDataTypeOf<T>, result, out.dtype, out.bytes, out.size());
}

// Calls `body(const T* x, T* out)`, where T is the working type of `out`.
template <typename Types = WorkingTypes, typename Body>
void Compute(OpContext& op, const Tensor& x, Tensor& out, Body body) {
  VisitDataType<Types>(WorkingType(out.dtype), [&]<typename T>() {
    FillAs<T>(op, out, [&](T* result) { body(ElementsAs<T>(op, x), result); });
  });
}

// Integers wrap around.
template <typename T>
using Wrapping = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                             std::type_identity<T>>::type;
template <typename T>
T Plus(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}
template <typename T>
T Minus(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
}
template <typename T>
T Times(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

// For integers, a negative exponent gives the whole part of the fraction.
template <typename T>
T Power(T base, T exponent) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::pow(base, exponent);
  } else {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    T result = 1;
    for (; exponent != 0; exponent /= 2, base = Times(base, base)) {
      if (exponent % 2 != 0) result = Times(result, base);
    }
    return result;
  }
}

// A NaN on either side is the result.
template <typename T>
T Larger(T a, T b) {
  return a < b || std::isnan(b) ? b : a;
}
template <typename T>
T Smaller(T a, T b) {
  return b < a || std::isnan(b) ? b : a;
}

// The type in which long sums and products of T are formed.
template <typename T>
using Accumulator = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;

}  // namespace oarlock::ops
