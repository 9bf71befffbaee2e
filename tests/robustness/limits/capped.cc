#include "tests/robustness/limits/capped.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "oarlock/error.h"
#include "tests/support/samples.h"

namespace oarlock::testing {
namespace {

void Cap(decltype(RLIMIT_AS) resource, rlim_t most) {
  const rlimit limit = {most, most};
  if (setrlimit(resource, &limit) != 0) throw std::runtime_error("the cap cannot be set");
}

std::string Outcome(const std::function<void()>& work) try {
  rlim_t mapped_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages;
  Cap(RLIMIT_AS, mapped_pages * sysconf(_SC_PAGESIZE) + (rlim_t{1} << 30));
  Cap(RLIMIT_CPU, 120);
  work();
  return kDone;
} catch (const Error& error) {
  return error.code() == ErrorCode::kLimit ? error.what() : "an Error with another code";
} catch (const std::exception& error) {
  return error.what();
}

}  // namespace

bool SystemKeepsCaps() {
  rlimit before{};
  getrlimit(RLIMIT_AS, &before);
  rlimit lower = {before.rlim_cur - 2, before.rlim_max};
  setrlimit(RLIMIT_AS, &lower);
  getrlimit(RLIMIT_AS, &lower);
  setrlimit(RLIMIT_AS, &before);
  return lower.rlim_cur != before.rlim_cur;
}

std::string RunCapped(const std::function<void()>& work) {
  const Folder folder;
  const pid_t child = fork();
  if (child == 0) {
    folder.Write("outcome", ToBlob(Outcome(work)));
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  if (status != 0) return "the process ended with status " + std::to_string(status);
  const Blob text = folder.Read("outcome");
  return {reinterpret_cast<const char*>(text.data()), text.size()};
}

}  // namespace oarlock::testing
