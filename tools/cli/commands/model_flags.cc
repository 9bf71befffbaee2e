#include "tools/cli/commands/model_flags.h"

#include "lite/api/named_options.h"
#include "lite/api/session_access.h"
#include "lite/delegates/plan_report.h"
#include "lite/delegates/providers.h"
#include "tools/cli/commands/flag_values.h"

namespace oarlock::cli {
namespace {

void SetLimit(Limits& limits, const std::string& text) {
  const std::vector<std::string> parts = Split(text, '=');
  int64_t* limit = FindLimit(limits, parts[0]);
  if (parts.size() != 2 || limit == nullptr) {
    Fail(ErrorCode::kInvalidInput,
         "\"{}\" is not a member of oarlock::Limits with a number, as in max_ops=5000", text);
  }
  *limit = ParseInt(parts[1]);
}

Flag FlagOf(const DelegateFlag& described, DelegateParams& params) {
  Flag flag{.name = "--" + described.name, .help = described.help, .group = "Delegates"};
  const std::string name = described.name;
  if (const bool* on = std::get_if<bool>(&described.default_value)) {
    flag.help += fmt::format(" [{}]", *on);
    flag.set = [&params, name](const std::string& text) {
      bool value = false;
      Into(value)(text);
      params.Set(name, value);
    };
  } else if (const int64_t* number = std::get_if<int64_t>(&described.default_value)) {
    flag.value_name = "N";
    flag.help += fmt::format(" [{}]", *number);
    flag.set = [&params, name](const std::string& text) {
      params.Set(name, ParseInt(text, std::numeric_limits<int64_t>::min()));
    };
  } else {
    flag.value_name = "TEXT";
    flag.set = [&params, name](const std::string& text) { params.Set(name, text); };
  }
  return flag;
}

}  // namespace

void ModelFlags::AddTo(std::vector<Flag>& flags) {
  const Setter set_path = [this](const std::string& text) {
    if (!path.empty()) Fail(ErrorCode::kInvalidInput, "the model is already given as {}", path);
    path = text;
  };
  flags.insert(
      flags.end(),
      {{"MODEL", "", "A model's file, folder or archive, or its files' shared prefix", set_path},
       {"--model_file", "FILE", "The program, in the place of MODEL", set_path, "Model"},
       {"--param_file", "PATH", "The weights, if they are not found beside the program",
        Into(options.weights_path), "Model"},
       {"--load_by_copy", "", "Read the whole files at once, since they may change",
        Into(options.copy), "Model"},
       {"--limit", "NAME=N", "Change a limit, such as max_arena_bytes",
        [this](const std::string& text) { SetLimit(options.limits, text); }, "Model"}});
}

Model ModelFlags::Load(const DelegateParams& params) const {
  if (path.empty()) Fail(ErrorCode::kInvalidInput, "no model is given; name its file or folder");
  return Model::LoadCached(path, options, params);
}

void SessionFlags::AddTo(std::vector<Flag>& flags) {
  flags.push_back({"--num_threads", "N",
                   "Threads to compute on, up to the cores allowed; 0 for all of those [1]",
                   Into(options.num_threads, 0)});
  flags.push_back({"--time_limit_ms", "N", "Fail if one run takes longer; 0 for no limit [0]",
                   [this](const std::string& text) { options.time_limit_ms = ParseInt(text); }});
  flags.push_back({"--seed", "N", "For random inputs and, unless it is 0, for random ops [0]",
                   [this](const std::string& text) { options.seed = ParseInt(text); }});
  const delegates::ProviderList providers = delegates::ProviderList::Registered();
  for (const DelegateFlag& flag : providers.flags()) {
    flags.push_back(FlagOf(flag, options.delegates));
  }
  flags.push_back({"--print_plan", "", "Show who runs each node, and why a delegate declined it",
                   Into(print_plan), "Delegates"});
}

void SessionFlags::ShowPlan(const Session& session, const Console& console, Json* json) const {
  if (!print_plan) return;
  const runtime::Plan& plan = SessionAccess::PlanOf(session);
  if (json != nullptr) {
    json->Set("plan", Json::FromText(delegates::PlanToJson(plan)));
    return;
  }
  for (const std::string& line : Split(delegates::PlanToText(plan), '\n')) console.Line(line);
}

Flag JsonFlag(bool& json) { return {"--json", "", "Print one JSON object", Into(json)}; }

}  // namespace oarlock::cli
