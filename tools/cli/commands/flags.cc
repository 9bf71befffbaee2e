#include "tools/cli/commands/flags.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "model_parser/base/fail.h"
#include "tools/cli/print/console.h"

namespace oarlock::cli {
namespace {

bool IsPositional(const Flag& flag) { return !flag.name.starts_with('-'); }

void Declare(CLI::App& app, const Flag& flag) {
  const bool is_switch = flag.value_name.empty() && !IsPositional(flag);
  CLI::Option* option =
      is_switch ? app.add_flag(flag.name) : app.add_option(flag.name)->type_name(flag.value_name);
  option->description(flag.help)->required(flag.required);
  if (!IsPositional(flag)) option->group(flag.group)->take_all();
  if (flag.value_name.ends_with("...") && IsPositional(flag))
    option->expected(1, -1)->allow_extra_args();
}

// CLI11 takes the arguments backwards, and would read the "false" of "--use_simd false" as a model.
std::vector<std::string> ForCli11(const Usage& usage, std::span<const std::string> arguments) {
  std::vector<std::string> joined;
  for (const std::string& argument : arguments) {
    const auto is_last_switch = [&](const Flag& flag) {
      return flag.value_name.empty() && flag.name == joined.back();
    };
    if ((argument == "true" || argument == "false") && !joined.empty() &&
        std::ranges::any_of(usage.flags, is_last_switch)) {
      joined.back() += "=" + argument;
    } else {
      joined.push_back(argument);
    }
  }
  return {joined.rbegin(), joined.rend()};
}

// Names one cause. CLI11 would list an unknown flag among the values that it displaced, backwards.
std::string DescribeExtras(std::vector<std::string> extras) {
  std::erase(extras, "--");
  const auto flag = std::ranges::find_if(extras, [](const std::string& extra) {
    const bool is_number = extra.find_first_of("0123456789.") == 1;
    return extra.size() > 1 && extra[0] == '-' && !is_number;
  });
  if (flag != extras.end()) return fmt::format("there is no flag {}", Split(*flag, '=')[0]);
  return fmt::format("no flag takes \"{}\"", Join(extras, " "));
}

}  // namespace

bool ParseFlags(const Usage& usage, std::span<const std::string> arguments, std::ostream& out) {
  CLI::App app(usage.summary, usage.program);
  app.allow_windows_style_options(false);  // On Windows it would take "/model" for a flag.
  app.get_formatter()->column_width(36);
  for (const Flag& flag : usage.flags) Declare(app, flag);
  try {
    app.parse(ForCli11(usage, arguments));
  } catch (const CLI::CallForHelp&) {
    out << app.help();
    return false;
  } catch (const CLI::ExtrasError&) {
    Fail(ErrorCode::kInvalidInput, "{}; see `{} --help`", DescribeExtras(app.remaining()),
         usage.program);
  } catch (const CLI::ParseError& error) {
    Fail(ErrorCode::kInvalidInput, "{}; see `{} --help`", error.what(), usage.program);
  }

  std::map<const CLI::Option*, size_t> uses;
  for (const CLI::Option* option : app.parse_order()) {
    const auto flag = std::ranges::find(usage.flags, option->get_name(), &Flag::name);
    try {
      flag->set(option->results().at(uses[option]++));
    } catch (const Error& error) {
      Fail(error.code(), "{}: {}", flag->name, error.what());
    }
  }
  return true;
}

}  // namespace oarlock::cli
