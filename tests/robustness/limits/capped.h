#pragma once

#include <functional>
#include <string>

namespace oarlock::testing {

inline constexpr const char* kDone = "done";

// Runs `work` in a child process that may map 1 GiB more and compute for two minutes, which leaves
// room for sanitizers and emulators. Returns kDone, the message of an Error with the code kLimit,
// or a text that names no limit for any other end.
std::string RunCapped(const std::function<void()>& work);

// QEMU accepts a cap on memory and ignores it.
bool SystemKeepsCaps();

}  // namespace oarlock::testing
