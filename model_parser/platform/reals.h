#pragma once

#include <optional>
#include <string_view>

namespace oarlock::platform {

// The number that the whole of `text` spells, in any locale, as std::from_chars reads it. libc++
// long lacked that function for reals.
std::optional<double> ParseReal(std::string_view text);

}  // namespace oarlock::platform
