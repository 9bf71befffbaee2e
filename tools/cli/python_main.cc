// The programs as the Python package starts them. This is a second module in the file of _native,
// with a name of its own so that python/_oarlock_programs can load it without the package.
#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <vector>

#include "tools/cli/commands/commands.h"

namespace nb = nanobind;

NB_MODULE(_programs, module) {
  module.def("main", [](const std::vector<nb::bytes>& words) {
    std::vector<std::string> arguments;
    arguments.reserve(words.size());
    for (const nb::bytes& word : words) arguments.emplace_back(word.c_str(), word.size());
    return oarlock::cli::Main(arguments, oarlock::cli::Console::Standard());
  });
}
