#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace oarlock::platform {

// The cores in the calling thread's affinity mask. It is empty if the system does not tell.
std::vector<int> CoresOfThisThread();

// How many threads can run at once: the cores in the calling thread's affinity mask, or fewer if
// the process's cgroup has a quota.
int AllowedCores();

// The lowest processor quota of this process's cgroup and those above it, rounded up to whole
// cores. `root` is put before every path, so that a test can stand in for /proc and /sys.
std::optional<int> CgroupCores(const std::string& root = "");

// Calls `start`, whose new threads will take none of the signals that are sent to the process.
// Those belong to the app's threads.
void WithSignalsBlocked(const std::function<void()>& start);

}  // namespace oarlock::platform
