#include "lite/runtime/lease.h"

#include <algorithm>

namespace oarlock::runtime {

std::vector<BufferPool::Entry*>::iterator BufferPool::FirstWithRoom(size_t size) {
  return std::partition_point(idle_.begin(), idle_.end(),
                              [&](const Entry* entry) { return entry->buffer.capacity() < size; });
}

Lease BufferPool::Take(int64_t size) {
  if (idle_.empty()) {
    if (idle_.capacity() <= entries_.size()) idle_.reserve(2 * entries_.size() + 1);
    return Lease(entries_.emplace_back(std::make_unique<Entry>(Entry{this})).get());
  }
  const auto best = std::min(FirstWithRoom(size), idle_.end() - 1);
  Entry* entry = *best;
  idle_.erase(best);
  return Lease(entry);
}

void BufferPool::GiveBack(Entry* entry) noexcept {
  idle_.insert(FirstWithRoom(entry->buffer.capacity()), entry);
}

}  // namespace oarlock::runtime
