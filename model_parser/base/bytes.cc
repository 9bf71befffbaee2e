#include "model_parser/base/bytes.h"

#include <algorithm>

#include "model_parser/base/checks.h"
#include "model_parser/platform/file.h"

namespace oarlock::parser {
namespace {

// Below this, reading is quicker than mapping, and a model with a file for each weight does not use
// up the process's mappings.
constexpr size_t kSmallestMapped = 16 << 10;

std::shared_ptr<std::byte[]> Allocate(size_t size) {
  return std::make_unique_for_overwrite<std::byte[]>(size);
}

}  // namespace

Bytes CopyBytes(ByteSpan bytes) {
  const auto memory = Allocate(bytes.size());
  std::copy(bytes.begin(), bytes.end(), memory.get());
  return {{memory.get(), bytes.size()}, memory};
}

Bytes LoadFile(const std::string& path, bool copy, int64_t max_bytes) {
  const platform::InputFile file(path);
  const size_t size = file.Size();
  CheckLimit(size, max_bytes, "the file's size", "max_file_bytes");
  if (!copy && size >= kSmallestMapped) {
    const std::shared_ptr<const void> mapping = file.Map(size);
    return {{static_cast<const std::byte*>(mapping.get()), size}, mapping, true};
  }
  const auto memory = Allocate(size);
  file.Read({memory.get(), size});
  return {{memory.get(), size}, memory};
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
