#include "lite/api/named_options.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "lite/delegates/providers.h"
#include "model_parser/base/fail.h"

namespace oarlock {
namespace {

constexpr std::pair<std::string_view, int64_t Limits::*> kLimits[] = {
    {"max_file_bytes", &Limits::max_file_bytes},
    {"max_ops", &Limits::max_ops},
    {"max_variables", &Limits::max_variables},
    {"max_blocks", &Limits::max_blocks},
    {"max_name_bytes", &Limits::max_name_bytes},
    {"max_rank", &Limits::max_rank},
    {"max_block_depth", &Limits::max_block_depth},
    {"max_json_depth", &Limits::max_json_depth},
    {"max_tensor_bytes", &Limits::max_tensor_bytes},
    {"max_weight_bytes", &Limits::max_weight_bytes},
    {"max_arena_bytes", &Limits::max_arena_bytes},
    {"max_loop_iterations", &Limits::max_loop_iterations},
};
static_assert(std::size(kLimits) == offsetof(Limits, reserved) / sizeof(int64_t),
              "a limit has no name here");
static_assert(sizeof(Limits) == 24 * sizeof(int64_t), "a new limit takes a reserved place");

bool ParseBool(std::string_view name, std::string_view text) {
  if (text == "true" || text == "1") return true;
  if (text == "false" || text == "0") return false;
  Fail(ErrorCode::kInvalidInput, "option {} must be true or false, not '{}'", name, text);
}

template <typename T>
T ParseInteger(std::string_view name, std::string_view text) {
  T value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    Fail(ErrorCode::kInvalidInput, "option {} must be an integer, not '{}'", name, text);
  }
  return value;
}

DelegateParams::Value ParseDelegateParam(std::string_view name, std::string_view text) {
  const auto providers = delegates::ProviderList::Registered();
  std::string names = "num_threads, time_limit_ms, seed, weights_path, copy";
  for (const DelegateFlag& flag : providers.flags()) {
    names += ", " + flag.name;
    if (flag.name != name) continue;
    if (std::holds_alternative<bool>(flag.default_value)) return ParseBool(name, text);
    if (std::holds_alternative<int64_t>(flag.default_value)) {
      return ParseInteger<int64_t>(name, text);
    }
    return std::string(text);
  }
  for (const auto& limit : kLimits) names += fmt::format(", {}", limit.first);
  Fail(ErrorCode::kInvalidInput, "there is no option '{}'; the options are: {}", name, names);
}

}  // namespace

int64_t* FindLimit(Limits& limits, std::string_view name) {
  for (const auto& [limit_name, member] : kLimits) {
    if (limit_name == name) return &(limits.*member);
  }
  return nullptr;
}

void NamedOptions::Set(std::string_view name, std::string_view text) {
  if (name == "num_threads") {
    session.num_threads = ParseInteger<int>(name, text);
  } else if (name == "time_limit_ms") {
    session.time_limit_ms = ParseInteger<int64_t>(name, text);
  } else if (name == "seed") {
    session.seed = ParseInteger<int64_t>(name, text);
  } else if (name == "weights_path") {
    weights_path = text;
  } else if (name == "copy") {
    copy = ParseBool(name, text);
  } else if (int64_t* limit = FindLimit(limits, name)) {
    *limit = ParseInteger<int64_t>(name, text);
  } else {
    session.delegates.Set(name, ParseDelegateParam(name, text));
  }
}

void NamedOptions::SetForSession(std::string_view name, const DelegateParams::Value& value) {
  if (name == "weights_path" || name == "copy" || FindLimit(limits, name) != nullptr) {
    Fail(ErrorCode::kInvalidInput, "{} is for loading a model, not for a session", name);
  }
  const auto providers = delegates::ProviderList::Registered();
  if (std::ranges::count(providers.flags(), name, &DelegateFlag::name) > 0) {
    session.delegates.Set(name, value);
  } else {
    Set(name, std::visit([](const auto& held) { return fmt::format("{}", held); }, value));
  }
}

}  // namespace oarlock
