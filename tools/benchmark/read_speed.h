#pragma once

#include <cstddef>

namespace oarlock::benchmark {

// The shortest of several times in which one core reads a block of memory of this size.
double MillisecondsToRead(size_t bytes);

}  // namespace oarlock::benchmark
