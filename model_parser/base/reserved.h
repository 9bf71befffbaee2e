#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "model_parser/base/fail.h"

namespace oarlock {

// A program that was built against a later release may set a member that lies, in this one, in the
// `reserved` array of the public struct `name`. To ignore it could drop a limit in silence.
inline void RequireNothingReserved(std::span<const int64_t> reserved, std::string_view name) {
  if (std::ranges::all_of(reserved, [](int64_t slot) { return slot == 0; })) return;
  Fail(ErrorCode::kUnsupported, "{} sets a member that only a later Oarlock knows", name);
}

}  // namespace oarlock
