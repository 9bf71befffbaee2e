// Showing text that comes from a model.
#pragma once

#include <string>
#include <string_view>

namespace oarlock {

// Returns valid UTF-8 on one line that a terminal will not act on. Control characters, marks that
// reorder text and bytes that are not UTF-8 become \xNN. Escaping twice changes nothing more.
std::string EscapeText(std::string_view text);

}  // namespace oarlock
