#include "model_parser/platform/terminal.h"

#include <sys/stat.h>
#include <unistd.h>

namespace oarlock::platform {

std::vector<std::string> ProgramArguments(int argc, char** argv) { return {argv + 1, argv + argc}; }

void PrepareTerminal() {}

bool IsTerminal(std::FILE* stream) {
#ifdef __EMSCRIPTEN__
  // Its isatty() says yes to every standard stream.
  struct stat status{};
  return fstat(fileno(stream), &status) == 0 && S_ISCHR(status.st_mode);
#else
  return isatty(fileno(stream)) != 0;
#endif
}

}  // namespace oarlock::platform
