#include "lite/core/buffer.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <new>

namespace oarlock {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

// A large block starts on a huge page and asks for them. Faulting in small pages would be most of
// the start-up time.
std::align_val_t AlignmentFor(size_t size) {
  return std::align_val_t{size >= kHugePage ? kHugePage : Buffer::kAlignment};
}

}  // namespace

void Buffer::Reserve(size_t size) {
  if (bytes_ != nullptr && size <= capacity()) return;
  bytes_.reset();  // First, so that the old and the new block never add up.
  bytes_ = {::operator new(size + kSlack, AlignmentFor(size)), Free{size}};
#ifdef MADV_HUGEPAGE
  if (size >= kHugePage) madvise(data(), size / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  std::memset(data() + size, 0, kSlack);
}

void Buffer::Free::operator()(void* bytes) const { ::operator delete(bytes, AlignmentFor(size)); }

}  // namespace oarlock
