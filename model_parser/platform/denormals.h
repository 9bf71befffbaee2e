#pragma once

#include <cstdint>

namespace oarlock::platform {

// While it lives, this thread treats denormal numbers, those too small for a full mantissa, as
// zero. Some processors take a hundred cycles over each. It then restores the thread's
// floating-point mode. On other than x86 and ARM it does nothing.
class FlushingDenormals {
 public:
  FlushingDenormals();
  ~FlushingDenormals();
  FlushingDenormals(const FlushingDenormals&) = delete;
  FlushingDenormals& operator=(const FlushingDenormals&) = delete;

 private:
  uint64_t saved_;
};

}  // namespace oarlock::platform
