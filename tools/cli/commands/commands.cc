#include "tools/cli/commands/commands.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <ostream>

#include "lite/core/log.h"
#include "model_parser/base/fail.h"
#include "oarlock/oarlock.h"

namespace oarlock::cli {
namespace {

struct Command {
  std::string_view name;
  std::string_view summary;
  ExitStatus (*run)(const Invocation&);
};

constexpr Command kCommands[] = {
    {"inspect", "Shows what is in a model", InspectCommand},
    {"run", "Runs a model on arrays or pictures", RunCommand},
    {"bench", "Times a model, as a whole and by node", BenchCommand},
    {"diff", "Finds the first op at which two models, or two ways to run one, differ", DiffCommand},
    {"convert", "Writes a model in another format", ConvertCommand},
    {"quantize", "Writes a model in int8, calibrated on samples of its inputs", QuantizeCommand},
    {"ops", "Lists the op types that Oarlock runs", OpsCommand},
    {"devices", "Lists the GPUs that --use_vulkan can use", DevicesCommand},
};

void PrintCommands(const Console& console) {
  console.Line("Usage: oarlock COMMAND [MODEL] [FLAGS]");
  console.Heading("Commands");
  Table table({"", ""});
  for (const Command& command : kCommands) {
    table.Add({std::string(command.name), std::string(command.summary)});
  }
  table.Print(console);
  console.Line();
  console.Line("`oarlock COMMAND --help` lists a command's flags.");
}

ExitStatus Dispatch(std::span<const std::string> arguments, const Console& console) {
  if (arguments.empty()) {
    PrintCommands({.out = console.err, .err = console.err});
    return kBadInput;
  }
  const std::string& name = arguments[0];
  if (name == "--help" || name == "-h" || name == "help") {
    PrintCommands(console);
    return kDone;
  }
  if (name == "--version") {
    console.Print("oarlock {}", Version());
    return kDone;
  }
  const Command* command = std::ranges::find(kCommands, name, &Command::name);
  if (command == std::end(kCommands)) {
    Fail(ErrorCode::kInvalidInput, "there is no command \"{}\"; see `oarlock --help`", name);
  }
  return command->run({command->name, command->summary, arguments.subspan(1), console});
}

}  // namespace

bool Invocation::Parse(std::vector<Flag> flags) const {
  return ParseFlags({fmt::format("oarlock {}", command), std::string(summary), std::move(flags)},
                    arguments, console.out);
}

int Main(const std::vector<std::string>& arguments, const Console& console) {
  try {
    // A delegate that fails to prepare is only a warning, which users must see.
    if (std::getenv("OARLOCK_LOG") == nullptr) SetLogLevel(LogLevel::kWarning);
    const ExitStatus status = Dispatch(arguments, console);
    if (!console.out.flush()) Fail(ErrorCode::kIo, "cannot write to standard output");
    return status;
  } catch (const Error& error) {
    console.Progress("");
    console.err << "error: " << error.what() << '\n';
    return error.code() == ErrorCode::kUnsupported ? kUnsupported : kBadInput;
  } catch (const std::bad_alloc&) {
    console.err << "error: out of memory\n";
  } catch (const std::exception& error) {
    console.err << "error: " << error.what() << '\n';
  }
  return kBadInput;
}

}  // namespace oarlock::cli
