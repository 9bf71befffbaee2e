#include "tools/cli/commands/commands.h"

int main(int argc, char** argv) {
  return oarlock::cli::Main({argv + 1, argv + argc}, oarlock::cli::Console::Standard());
}
