#include "model_parser/base/bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <system_error>

#include "model_parser/base/checks.h"

namespace oarlock::parser {
namespace {

// Below this, reading is quicker than mapping, and a model with a file for each weight does not use
// up the process's mappings.
constexpr size_t kSmallestMapped = 16 << 10;

[[noreturn]] void FailOnErrno() {
  Fail(ErrorCode::kIo, "cannot read the file: {}", std::generic_category().message(errno));
}

class OpenFile {
 public:
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  explicit OpenFile(const std::string& path)
      : number_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (number_ < 0) FailOnErrno();
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { close(number_); }

  size_t Size() const {
    struct stat status{};
    if (fstat(number_, &status) != 0) FailOnErrno();
    if (!S_ISREG(status.st_mode)) Fail(ErrorCode::kIo, "this is not a regular file");
    return static_cast<size_t>(status.st_size);
  }

  Bytes Map(size_t size) const {
    void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, number_, 0);
    if (start == MAP_FAILED) FailOnErrno();
    return {{static_cast<const std::byte*>(start), size},
            std::shared_ptr<void>(start, [size](void* mapping) { munmap(mapping, size); }),
            true};
  }

  void Read(std::span<std::byte> target) const {
    while (!target.empty()) {
      const ssize_t count = read(number_, target.data(), target.size());
      if (count == 0) Fail(ErrorCode::kIo, "the file was truncated while it was being read");
      if (count < 0 && errno != EINTR) FailOnErrno();
      if (count > 0) target = target.subspan(static_cast<size_t>(count));
    }
  }

 private:
  int number_;
};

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
  const OpenFile file(path);
  const size_t size = file.Size();
  CheckLimit(size, max_bytes, "the file's size", "max_file_bytes");
  if (!copy && size >= kSmallestMapped) return file.Map(size);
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
