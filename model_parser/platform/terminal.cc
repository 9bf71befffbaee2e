#include "model_parser/platform/terminal.h"

#include <unistd.h>

namespace oarlock::platform {

bool IsTerminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

}  // namespace oarlock::platform
