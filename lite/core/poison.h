// AddressSanitizer knows only whole allocations, and tensors share theirs. These tell it which
// parts a kernel may touch. In other builds they do nothing.
#pragma once

#include <cstddef>

#include "lite/core/buffer.h"

#if defined(__SANITIZE_ADDRESS__)
#define OARLOCK_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define OARLOCK_ASAN
#endif
#endif

#ifdef OARLOCK_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace oarlock {

#ifdef OARLOCK_ASAN
constexpr bool kCanPoison = true;
inline void SetPoisoned(const void* bytes, size_t size, bool poisoned) {
  (poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region)(bytes, size);
}
#else
constexpr bool kCanPoison = false;
inline void SetPoisoned(const void* /*bytes*/, size_t /*size*/, bool /*poisoned*/) {}
#endif

inline void SetPoisoned(const Buffer& buffer, bool poisoned) {
  if (buffer.data() == nullptr) return;
  SetPoisoned(buffer.data(), buffer.capacity() + Buffer::kSlack, poisoned);
}

}  // namespace oarlock
