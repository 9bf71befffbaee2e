// The library's own spdlog logger, "oarlock". It writes to standard error, and is off until the
// level is raised here or by the environment variable OARLOCK_LOG (warn, info or debug).
#pragma once

#include <string_view>

namespace oarlock {

enum class LogLevel { kDebug, kInfo, kWarning, kOff };

void SetLogLevel(LogLevel level);
void Log(LogLevel level, std::string_view message);

// From now on `listener` gets every warning too, whatever the level is. Any thread may call it,
// with a ForkGuard and other locks held.
void SetWarningListener(void (*listener)(std::string_view message));

}  // namespace oarlock
