#include "model_parser/platform/terminal.h"
#include "tools/cli/commands/commands.h"

int main(int argc, char** argv) {
  return oarlock::cli::Main(oarlock::platform::ProgramArguments(argc, argv),
                            oarlock::cli::Console::Standard());
}
