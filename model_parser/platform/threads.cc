#include "model_parser/platform/threads.h"

#ifdef _WIN32
#include "model_parser/platform/windows/win32.h"
#else
#include <pthread.h>
#include <sched.h>
#endif

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <fstream>
#include <memory>
#include <sstream>
#include <thread>

namespace oarlock::platform {
namespace {

bool ListHas(const std::string& list, const std::string& item) {
  return ("," + list + ",").find("," + item + ",") != std::string::npos;
}

// Lines are "4:cpu,cpuacct:/path" for version 1, and "0::/path" for version 2.
std::optional<std::string> OwnCgroup(const std::string& root, bool is_v2) {
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(file, id, ':') &&
                                          std::getline(file, controllers, ':') &&
                                          std::getline(file, path);) {
    if (is_v2 ? controllers.empty() : ListHas(controllers, "cpu")) return path;
  }
  return std::nullopt;
}

// Where there is no quota, version 1 says -1 and version 2 says "max".
std::optional<int> QuotaIn(const std::string& folder, bool is_v2) {
  int64_t quota = 0;
  int64_t period = 0;
  if (is_v2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, INT32_MAX));
}

}  // namespace

std::optional<int> CgroupCores(const std::string& root) {
  std::optional<int> lowest;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  // A line is "37 36 0:33 TOP MOUNT_POINT rw - TYPE source OPTIONS", where TOP is the cgroup that
  // appears at the mount point. In a container that is the container's own.
  for (std::string line; std::getline(mounts, line);) {
    const size_t dash = line.find(" - cgroup");
    if (dash == std::string::npos) continue;
    std::string unused;
    std::string top;
    std::string mount_point;
    std::string type;
    std::string options;
    std::istringstream(line) >> unused >> unused >> unused >> top >> mount_point;
    std::istringstream(line.substr(dash)) >> unused >> type >> unused >> options;
    const bool is_v2 = type == "cgroup2";
    if (!is_v2 && !ListHas(options, "cpu")) continue;
    if (top == "/") top.clear();
    const std::optional<std::string> own = OwnCgroup(root, is_v2);
    if (!own || !(*own + "/").starts_with(top + "/")) continue;
    for (std::string below = own->substr(top.size());; below.resize(below.rfind('/'))) {
      if (const auto cores = QuotaIn(root + mount_point + below, is_v2)) {
        lowest = std::min(*cores, lowest.value_or(*cores));
      }
      if (below.empty()) break;
    }
  }
  return lowest;
}

std::vector<int> CoresOfThisThread() {
  std::vector<int> cores;
#ifdef __linux__
  std::array<cpu_set_t, 8> masks;  // The call fails unless there is a bit for every core.
  if (sched_getaffinity(0, sizeof(masks), masks.data()) != 0) return cores;
  const int count = CPU_COUNT_S(sizeof(masks), masks.data());
  for (int core = 0; std::ssize(cores) < count; ++core) {
    if (CPU_ISSET_S(core, sizeof(masks), masks.data())) cores.push_back(core);
  }
#elif defined(_WIN32)
  // A new thread gets the process's mask. With several groups of cores, that covers only one.
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  if (!GetProcessAffinityMask(GetCurrentProcess(), &own, &all)) return cores;
  for (int core = 0; own != 0; ++core, own >>= 1) {
    if ((own & 1) != 0) cores.push_back(core);
  }
#endif
  return cores;
}

int AllowedCores() {
  auto cores = static_cast<int>(CoresOfThisThread().size());
  if (cores == 0) cores = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
#ifdef __linux__
  cores = std::min(cores, CgroupCores().value_or(cores));
#endif
  return cores;
}

void WithSignalsBlocked(const std::function<void()>& start) {
#ifndef _WIN32
  sigset_t blocked;
  sigfillset(&blocked);
  // These concern the thread itself: its faults, and a profiler's samples.
  for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF}) {
    sigdelset(&blocked, own);
  }
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  const auto restore = [](const sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<const sigset_t, decltype(restore)> restorer(&before);
#endif
  start();
}

}  // namespace oarlock::platform
