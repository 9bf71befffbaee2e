// Reading the values of flags. A malformed one is an Error.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace oarlock::cli {

int64_t ParseInt(std::string_view text, int64_t least = 0,
                 int64_t most = std::numeric_limits<int64_t>::max());
double ParseReal(std::string_view text);  // A finite one.

// "1,2,3", also as Python prints a list or a tuple.
std::vector<std::string> ParseList(std::string_view text);

// What Flag::set is for the common types. `target` must outlive it.
using Setter = std::function<void(const std::string&)>;
Setter Into(bool& target);
Setter Into(std::string& target);
Setter Into(int& target, int least, int most = std::numeric_limits<int>::max());
Setter Into(std::vector<std::string>& target);      // One for each use.
Setter IntoList(std::vector<std::string>& target);  // Each use may hold several, with commas.

}  // namespace oarlock::cli
