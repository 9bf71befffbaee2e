#include "model_parser/platform/utf8_locale.h"

#include <clocale>

#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace oarlock::platform {

#ifdef _WIN32
Utf8Locale::Utf8Locale() = default;
Utf8Locale::~Utf8Locale() = default;
#else
Utf8Locale::Utf8Locale() {
  if (locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)) previous_ = uselocale(utf8);
}

Utf8Locale::~Utf8Locale() {
  if (previous_ != nullptr) freelocale(uselocale(static_cast<locale_t>(previous_)));
}
#endif

}  // namespace oarlock::platform
