#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/cli/commands/flags.h"
#include "tools/cli/print/console.h"

namespace oarlock::cli {

enum ExitStatus { kDone = 0, kDifferent = 1, kBadInput = 2, kUnsupported = 3 };

// Runs the command that the first argument names, and returns the exit status. It throws nothing.
int Main(const std::vector<std::string>& arguments, const Console& console);

// One call of a command.
struct Invocation {
  // Hands the arguments to `flags`. Returns false if the user asked for help and got it.
  bool Parse(std::vector<Flag> flags) const;

  std::string_view command;
  std::string_view summary;
  std::span<const std::string> arguments;
  const Console& console;
};

ExitStatus InspectCommand(const Invocation& call);
ExitStatus RunCommand(const Invocation& call);
ExitStatus BenchCommand(const Invocation& call);
ExitStatus DiffCommand(const Invocation& call);
ExitStatus ConvertCommand(const Invocation& call);
ExitStatus QuantizeCommand(const Invocation& call);
ExitStatus OpsCommand(const Invocation& call);
ExitStatus DevicesCommand(const Invocation& call);

}  // namespace oarlock::cli
