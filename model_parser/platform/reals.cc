#include "model_parser/platform/reals.h"

#include <cerrno>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <string>

#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace oarlock::platform {

std::optional<double> ParseReal(std::string_view text) {
#if defined(__cpp_lib_to_chars) || defined(_WIN32)
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
#else
  // strtod would also take leading spaces, a plus sign and hexadecimal numbers.
  if (text.empty() || text[0] == '+' || text.find_first_of(" \t\n\v\f\rxX") != text.npos) {
    return std::nullopt;
  }
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string digits(text);
  char* end = nullptr;
  errno = 0;
  const double value = strtod_l(digits.c_str(), &end, plain);
  const bool is_out_of_range = errno == ERANGE && (value == 0 || std::isinf(value));
  if (is_out_of_range || end != digits.c_str() + digits.size()) return std::nullopt;
#endif
  return value;
}

}  // namespace oarlock::platform
