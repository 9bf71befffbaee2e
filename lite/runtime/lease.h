// Buffers for the tensors that do not lie in an arena.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "lite/core/buffer.h"

namespace oarlock::runtime {

class Lease;

// Buffers that go back and forth between tensors. It is for one thread, and outlives its leases.
class BufferPool {
 public:
  // The smallest idle buffer that holds `size` bytes. If there is none, the caller must grow the
  // one that it gets.
  Lease Take(int64_t size);

  // Calls release(Buffer&) for each idle buffer, which must leave it empty.
  template <typename Release>
  void ReleaseIdle(const Release& release) {
    for (Entry* entry : idle_) release(entry->buffer);
  }

 private:
  friend class Lease;
  struct Entry {
    BufferPool* pool;
    Buffer buffer;
    int64_t holders = 0;
  };

  std::vector<Entry*>::iterator FirstWithRoom(size_t size);
  void GiveBack(Entry* entry) noexcept;

  std::vector<std::unique_ptr<Entry>> entries_;
  std::vector<Entry*> idle_;  // By capacity. It has room for all, so giving back cannot fail.
};

// A share in a buffer, which returns to its pool with the last share. Every value that can still be
// read holds one in its memory, so the holder of the only share may overwrite that memory.
class Lease {
 public:
  Lease() = default;
  Lease(const Lease& other) : Lease(other.entry_) {}
  Lease(Lease&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Lease& operator=(Lease other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Lease() {
    if (entry_ != nullptr && --entry_->holders == 0) entry_->pool->GiveBack(entry_);
  }

  explicit operator bool() const { return entry_ != nullptr; }
  Buffer& buffer() const { return entry_->buffer; }
  // Whether this is the only share in a buffer of at least `size` bytes.
  bool MayWrite(int64_t size) const {
    return entry_ != nullptr && entry_->holders == 1 &&
           static_cast<uint64_t>(size) <= entry_->buffer.capacity();
  }

 private:
  friend class BufferPool;
  explicit Lease(BufferPool::Entry* entry) : entry_(entry) {
    if (entry_ != nullptr) ++entry_->holders;
  }

  BufferPool::Entry* entry_ = nullptr;
};

}  // namespace oarlock::runtime
