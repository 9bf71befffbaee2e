#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace oarlock {

// The same as a < b. Names of ops and attributes differ within a few bytes, which this compares in
// less time than a call of memcmp takes, and opening a model compares tens of thousands.
inline constexpr auto kNameOrder = [](std::string_view a, std::string_view b) {
  const size_t common = std::min(a.size(), b.size());
  for (size_t i = 0; i < common; ++i) {
    if (a[i] != b[i]) return static_cast<unsigned char>(a[i]) < static_cast<unsigned char>(b[i]);
  }
  return a.size() < b.size();
};

}  // namespace oarlock
