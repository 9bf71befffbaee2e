#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace oarlock {

// Uninitialised memory on a cache-line boundary, with kSlack readable bytes after its end, since
// vector code loads whole vectors.
class Buffer {
 public:
  static constexpr size_t kAlignment = 64;
  static constexpr size_t kSlack = 256;

  Buffer() = default;
  explicit Buffer(uint64_t size) { Reserve(size); }

  // Makes room for `size` bytes. Growing loses the content. The size has 64 bits in any process, so
  // that one beyond its addresses is std::bad_alloc and does not wrap around.
  void Reserve(uint64_t size);
  size_t capacity() const { return bytes_ != nullptr ? bytes_.get_deleter().size : 0; }
  template <typename T = std::byte>
  T* data() const {
    return static_cast<T*>(bytes_.get());
  }

 private:
  struct Free {
    void operator()(void* bytes) const;
    size_t size;
  };
  std::unique_ptr<void, Free> bytes_;
};

}  // namespace oarlock
