#include "lite/core/log.h"

// spdlog's symbols are the same in every version, and an app may have another. So this file holds a
// private copy, under another name.
#define spdlog oarlock_spdlog
#include <spdlog/common.h>
// Clang 21 refuses the way in which fmt 10 marks a constant format, and C++20 needs no mark.
#undef SPDLOG_FMT_STRING
#define SPDLOG_FMT_STRING(text) text
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "model_parser/base/text.h"
#include "model_parser/platform/fork.h"

namespace oarlock {
namespace {

std::atomic<void (*)(std::string_view)> warning_listener{nullptr};

// It is never destroyed, since a thread may still log while the process exits.
spdlog::logger& Logger() {
  static spdlog::logger* const logger = [] {
    spdlog::logger made("oarlock", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%n: %l: %v");
    const char* level = std::getenv("OARLOCK_LOG");
    made.set_level(level != nullptr ? spdlog::level::from_str(level) : spdlog::level::off);
    return new spdlog::logger(std::move(made));
  }();
  return *logger;
}

spdlog::level::level_enum ToSpdlog(LogLevel level) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::off};
  return kLevels[static_cast<int>(level)];
}

}  // namespace

void SetLogLevel(LogLevel level) { Logger().set_level(ToSpdlog(level)); }

void SetWarningListener(void (*listener)(std::string_view)) { warning_listener = listener; }

void Log(LogLevel level, std::string_view message) {
  const platform::ForkGuard guard;
  const auto listener = warning_listener.load();
  if (level == LogLevel::kWarning && listener != nullptr) listener(EscapeText(message));
  if (!Logger().should_log(ToSpdlog(level))) return;
  const std::string text = EscapeText(message);
  Logger().log(ToSpdlog(level), spdlog::string_view_t(text));
}

}  // namespace oarlock
