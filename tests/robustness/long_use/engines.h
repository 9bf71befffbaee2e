// What the tests of long use share.
#pragma once

#include <unistd.h>

#include <fstream>
#include <string>
#include <vector>

#include "oarlock/oarlock.h"
#include "tests/support/catch.h"
#include "tests/support/networks.h"

namespace oarlock::testing {

// Each built-in delegate that this build has, and the reference kernels.
inline std::vector<DelegateParams> Engines() {
  return {
      DelegateParams(),
      DelegateParams().Set("use_simd", false),
#ifdef OARLOCK_HAVE_XNNPACK
      DelegateParams().Set("use_xnnpack", true),
#endif
  };
}

// Calls check(model, options) for both networks with each engine.
template <typename Check>
void ForEachSetUp(int num_threads, const Check& check) {
  for (const DelegateParams& engine : Engines()) {
    const std::string flag = engine.entries().empty() ? "default" : engine.entries()[0].name;
    for (const bool dynamic : {false, true}) {
      CAPTURE(flag, dynamic, num_threads);
      check(ToModel(dynamic ? DynamicProgram() : ConvProgram()),
            SessionOptions{.num_threads = num_threads, .delegates = engine});
    }
  }
}

inline int64_t ResidentBytes() {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace oarlock::testing
