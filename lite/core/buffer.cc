#include "lite/core/buffer.h"

#include <cstdint>
#include <cstring>
#include <new>

#include "model_parser/platform/memory.h"

namespace oarlock {
namespace {

using platform::kHugePageSize;

// A large block starts on a huge page and asks for them. Faulting in small pages would be most of
// the start-up time.
std::align_val_t AlignmentFor(size_t size) {
  return std::align_val_t{size >= kHugePageSize ? kHugePageSize : Buffer::kAlignment};
}

}  // namespace

void Buffer::Reserve(uint64_t wanted) {
  if (wanted > PTRDIFF_MAX - kSlack) throw std::bad_alloc();
  const auto size = static_cast<size_t>(wanted);
  if (bytes_ != nullptr && size <= capacity()) return;
  bytes_.reset();  // First, so that the old and the new block never add up.
  bytes_ = {::operator new(size + kSlack, AlignmentFor(size)), Free{size}};
  platform::AdviseHugePages({data(), size});
  std::memset(data() + size, 0, kSlack);
}

void Buffer::Free::operator()(void* bytes) const { ::operator delete(bytes, AlignmentFor(size)); }

}  // namespace oarlock
