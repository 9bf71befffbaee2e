// Checks that all readers share.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include "model_parser/base/bytes.h"
#include "model_parser/base/fail.h"
#include "oarlock/limits.h"

namespace oarlock::parser {

template <typename... Args>
[[noreturn]] void Invalid(fmt::string_view format, const Args&... args) {
  Fail(ErrorCode::kInvalidModel, format, args...);
}

// `limit_name` is the member of Limits that holds `limit`.
inline void CheckLimit(uint64_t value, int64_t limit, std::string_view what,
                       std::string_view limit_name) {
  if (std::cmp_greater(value, limit)) {
    Fail(ErrorCode::kLimit, "{} is {}, above the limit of {} ({})", what, value, limit, limit_name);
  }
}

inline void CheckNameSize(std::string_view name, const Limits& limits) {
  CheckLimit(name.size(), limits.max_name_bytes, "the length of a name", "max_name_bytes");
}

// Runs `action`, and puts `subject` in front of any Error's message.
template <typename Action>
auto About(std::string_view subject, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    if (subject.empty()) throw;
    Fail(error.code(), "{}: {}", subject, error.what());
  }
}

// Copies numbers out of bytes that need not be aligned.
template <typename T>
std::vector<T> ToNumbers(ByteSpan bytes) {
  std::vector<T> numbers(bytes.size() / sizeof(T));
  if (!numbers.empty()) std::memcpy(numbers.data(), bytes.data(), numbers.size() * sizeof(T));
  return numbers;
}

}  // namespace oarlock::parser
