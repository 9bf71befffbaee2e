// What GCC and Clang offer beyond standard C++, and what other compilers use in its place.
#pragma once

#include <cstdint>

#if defined(__GNUC__) || defined(__clang__)
#define OARLOCK_GNU_EXTENSIONS 1
#define OARLOCK_PRAGMA(text) _Pragma(#text)
#define OARLOCK_UNROLL_BY(count) OARLOCK_PRAGMA(GCC unroll count)
// Stands after a lambda's parameters.
#define OARLOCK_INLINE_LAMBDA __attribute__((always_inline))
// Hides from the optimiser how an integer or a pointer got its value.
#define OARLOCK_OPAQUE(variable) asm("" : "+r"(variable))
#define OARLOCK_PREFETCH(address) __builtin_prefetch(address)
#define OARLOCK_PREFETCH_TO_L2(address) __builtin_prefetch(address, 0, 2)
#else
#define OARLOCK_GNU_EXTENSIONS 0
#define OARLOCK_UNROLL_BY(count)
#define OARLOCK_INLINE_LAMBDA
#define OARLOCK_OPAQUE(variable) static_cast<void>(variable)
#define OARLOCK_PREFETCH(address) static_cast<void>(address)
#define OARLOCK_PREFETCH_TO_L2(address) static_cast<void>(address)
#endif

namespace oarlock::platform {

// Each returns whether the true result lies outside int64_t, and otherwise leaves it in `result`.
inline bool PlainAddOverflows(int64_t a, int64_t b, int64_t& result) {
  if (b > 0 ? a > INT64_MAX - b : a < INT64_MIN - b) return true;
  result = a + b;
  return false;
}

inline bool PlainMulOverflows(int64_t a, int64_t b, int64_t& result) {
  if (a == -1 && b == INT64_MIN) return true;
  result = static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  return a != 0 && result / a != b;
}

// The same, with the processor's overflow flag where the compiler can read it.
inline bool AddOverflows(int64_t a, int64_t b, int64_t& result) {
#if OARLOCK_GNU_EXTENSIONS
  return __builtin_add_overflow(a, b, &result);
#else
  return PlainAddOverflows(a, b, result);
#endif
}

inline bool MulOverflows(int64_t a, int64_t b, int64_t& result) {
#if OARLOCK_GNU_EXTENSIONS
  return __builtin_mul_overflow(a, b, &result);
#else
  return PlainMulOverflows(a, b, result);
#endif
}

}  // namespace oarlock::platform
