#include "model_parser/platform/terminal.h"

#include <unistd.h>

namespace oarlock::platform {

std::vector<std::string> ProgramArguments(int argc, char** argv) { return {argv + 1, argv + argc}; }

void PrepareTerminal() {}

bool IsTerminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

}  // namespace oarlock::platform
