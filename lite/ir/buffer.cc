#include "lite/ir/buffer.h"

#include <cstring>
#include <new>

namespace oarlock {

void Buffer::Reserve(size_t size) {
  if (bytes_ != nullptr && size <= capacity_) return;
  bytes_.reset();  // First, so that the old and the new block never add up.
  bytes_.reset(::operator new(size + kSlack, std::align_val_t{kAlignment}));
  capacity_ = size;
  std::memset(data() + size, 0, kSlack);
}

void Buffer::Free::operator()(void* bytes) const {
  ::operator delete(bytes, std::align_val_t{kAlignment});
}

}  // namespace oarlock
