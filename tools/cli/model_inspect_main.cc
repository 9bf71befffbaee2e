#include "model_parser/platform/terminal.h"
#include "tools/cli/commands/commands.h"

int main(int argc, char** argv) {
  std::vector<std::string> arguments = oarlock::platform::ProgramArguments(argc, argv);
  arguments.insert(arguments.begin(), "inspect");
  return oarlock::cli::Main(arguments, oarlock::cli::Console::Standard());
}
