#include "model_parser/base/bytes.h"

#include <algorithm>

#include "model_parser/base/checks.h"
#include "model_parser/base/lazy_file.h"

namespace oarlock::parser {
namespace {

// This much is always read. A file of this size is not worth a descriptor.
constexpr size_t kStartSize = 16 << 10;

std::shared_ptr<std::byte[]> Allocate(size_t size) {
  return std::make_unique_for_overwrite<std::byte[]>(size);
}

Bytes ReadStart(const LazyFile& file, size_t size) {
  const auto memory = Allocate(size);
  file.Read(0, {memory.get(), size});
  return {{memory.get(), size}, memory};
}

}  // namespace

ByteSpan Bytes::Fetch(ByteSpan part) const {
  if (lazy_file != nullptr) lazy_file->Fetch(part);
  return part;
}

Bytes CopyBytes(ByteSpan bytes) {
  const auto memory = Allocate(bytes.size());
  std::copy(bytes.begin(), bytes.end(), memory.get());
  return {{memory.get(), bytes.size()}, memory};
}

Bytes LoadFile(const std::string& path, bool copy, int64_t max_bytes) {
  const auto file = std::make_shared<LazyFile>(path);
  CheckLimit(file->size(), max_bytes, "the file's size", "max_file_bytes");
  if (copy || file->size() <= kStartSize || !file->CanStayOpen())
    return ReadStart(*file, file->size());
  const ByteSpan view = file->Reserve();
  file->Fetch(view.first(kStartSize));
  return {view, file, file.get()};
}

Bytes LoadFileStart(const std::string& path) {
  const LazyFile file(path);
  return ReadStart(file, std::min(file.size(), kStartSize));
}

size_t ByteReader::ReadCount(size_t item_size) {
  const auto count = Read<uint64_t>();
  if (count > left() / item_size) {
    Invalid("{} is truncated or damaged: {} items cannot fit in the {} bytes left", subject_, count,
            left());
  }
  return count;
}

void ByteReader::FailAtEnd(uint64_t wanted) const {
  Invalid("{} is truncated or damaged: {} bytes are needed at offset {}, but {} are left", subject_,
          wanted, offset_, left());
}

}  // namespace oarlock::parser
