// How a command describes its arguments. Only flags.cc sees CLI11, which is slow to compile.
#pragma once

#include <functional>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

namespace oarlock::cli {

// A positional argument whose value_name ends in "..." takes any number of values.
struct Flag {
  std::string name;        // "--top_k", or "MODEL" for a positional argument.
  std::string value_name;  // Empty for a switch, whose value is "true" unless it says "=false".
  std::string help;
  // Called for each use, in the order of the command line.
  std::function<void(const std::string&)> set;
  std::string group = "Options";
  bool required = false;
};

struct Usage {
  std::string program;
  std::string summary;
  std::vector<Flag> flags;
};

// Returns false if it printed the help instead. Bad usage is an Error.
bool ParseFlags(const Usage& usage, std::span<const std::string> arguments, std::ostream& out);

}  // namespace oarlock::cli
