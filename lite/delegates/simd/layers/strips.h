// Reading a constant a strip at a time, on several threads. A weight goes from its file through the
// processor's cache to its packed form, and no second copy of it is ever whole.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "lite/core/buffer.h"
#include "lite/core/constant.h"
#include "lite/core/thread_pool.h"

namespace oarlock::simd {

// Enough to hide the cost of a call to the system.
inline constexpr int64_t kStripElements = 32768;

// Some indices of a constant's first axis.
struct Strip {
  template <typename T>
  const T* data() const {
    return static_cast<const T*>(elements);
  }

  int64_t first;
  int64_t count;
  const void* elements;
  int thread;
  Buffer& scratch;  // The thread's own, for the visitor to use.
};

using StripVisitor = std::function<void(const Strip&)>;

// Visits the strips between neighbouring `bounds`, in no order. Reading and visiting may throw.
void ForEachStrip(ThreadPool& pool, const Constant& constant, std::span<const int64_t> bounds,
                  const StripVisitor& visit);
// The same for all of it, in strips that start at multiples of `step`.
void ForEachStrip(ThreadPool& pool, const Constant& constant, int64_t step,
                  const StripVisitor& visit);

}  // namespace oarlock::simd
