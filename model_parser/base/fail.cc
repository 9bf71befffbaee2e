#include "model_parser/base/fail.h"

#include "model_parser/base/text.h"

namespace oarlock {

void FailWith(ErrorCode code, fmt::string_view format, fmt::format_args args) {
  throw Error(code, EscapeText(fmt::vformat(format, args)));
}

}  // namespace oarlock
