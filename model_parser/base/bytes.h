// A file's or a caller's bytes, and a checked way to read through them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace oarlock::parser {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");

using ByteSpan = std::span<const std::byte>;

inline std::string_view AsText(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline ByteSpan AsBytes(std::string_view text) { return std::as_bytes(std::span(text)); }

inline void Append(std::vector<std::byte>& file, ByteSpan bytes) {
  file.insert(file.end(), bytes.begin(), bytes.end());
}

template <typename T>
void AppendNumber(std::vector<std::byte>& file, T value) {
  file.resize(file.size() + sizeof(T));
  std::memcpy(&file[file.size() - sizeof(T)], &value, sizeof(T));
}

class LazyFile;

struct Bytes {
  // Returns `part`, which lies in `view`, once it can be read.
  ByteSpan Fetch(ByteSpan part) const;

  ByteSpan view;
  std::shared_ptr<const void> owner;  // Null if the bytes are borrowed.
  // If not null, the bytes are this file's, and only those that were fetched can be read.
  const LazyFile* lazy_file = nullptr;
};

// The copy is aligned for any number.
Bytes CopyBytes(ByteSpan bytes);

// Opens a regular file. If it is large and `copy` is not set, the result is as a rule lazy, with
// only the start fetched that tells what kind of file it is. Errors leave the path out.
Bytes LoadFile(const std::string& path, bool copy, int64_t max_bytes);
// Only that start.
Bytes LoadFileStart(const std::string& path);

// Reads little-endian values at any alignment. Reading past the end is an Error about `subject`.
class ByteReader {
 public:
  ByteReader(ByteSpan bytes, std::string_view subject) : ByteReader(Bytes{bytes}, subject) {}
  ByteReader(Bytes bytes, std::string_view subject) : bytes_(std::move(bytes)), subject_(subject) {}

  size_t left() const { return bytes_.view.size() - offset_; }

  ByteSpan Take(uint64_t size) { return bytes_.Fetch(Skip(size).view); }

  // As Take(), but leaves the bytes unfetched. The result borrows them.
  Bytes Skip(uint64_t size) {
    if (size > left()) FailAtEnd(size);
    offset_ += size;
    return {bytes_.view.subspan(offset_ - size, size), nullptr, bytes_.lazy_file};
  }

  template <typename T>
  T Read() {
    T value;
    std::memcpy(&value, Take(sizeof(T)).data(), sizeof(T));
    return value;
  }

  // Reads a 64-bit count, and checks that so many items of at least `item_size` bytes can follow.
  size_t ReadCount(size_t item_size);

 private:
  [[noreturn]] void FailAtEnd(uint64_t wanted) const;

  Bytes bytes_;
  std::string_view subject_;
  size_t offset_ = 0;
};

}  // namespace oarlock::parser
