#include "tools/cli/commands/commands.h"

int main(int argc, char** argv) {
  std::vector<std::string> arguments = {"inspect"};
  arguments.insert(arguments.end(), argv + 1, argv + argc);
  return oarlock::cli::Main(arguments, oarlock::cli::Console::Standard());
}
