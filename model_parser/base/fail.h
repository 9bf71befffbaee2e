// Throwing an Error with a formatted message.
#pragma once

#include <fmt/core.h>

#include <cstdint>

#include "model_parser/platform/compiler.h"
#include "oarlock/data_type.h"
#include "oarlock/error.h"

namespace oarlock {

// Control characters and invalid UTF-8 in the message are escaped, since names come from files.
[[noreturn]] void FailWith(ErrorCode code, fmt::string_view format, fmt::format_args args);

template <typename... Args>
[[noreturn]] void Fail(ErrorCode code, fmt::string_view format, const Args&... args) {
  FailWith(code, format, fmt::make_format_args(args...));
}

inline int64_t CheckedAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (platform::AddOverflows(a, b, sum)) Fail(ErrorCode::kLimit, "{} + {} overflows", a, b);
  return sum;
}

inline int64_t CheckedMul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (platform::MulOverflows(a, b, product)) Fail(ErrorCode::kLimit, "{} x {} overflows", a, b);
  return product;
}

// The base of fmt::formatter specialisations that take no format options.
struct PlainFormatter {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
};

}  // namespace oarlock

template <>
struct fmt::formatter<oarlock::DataType> : oarlock::PlainFormatter {
  auto format(oarlock::DataType type, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", oarlock::NameOf(type));
  }
};
