#include "model_parser/platform/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "model_parser/base/fail.h"

namespace oarlock::platform {
namespace {

[[noreturn]] void FailOnErrno() {
  Fail(ErrorCode::kIo, "cannot read the file: {}", std::generic_category().message(errno));
}

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
InputFile::InputFile(const std::string& path)
    : number_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (number_ < 0) FailOnErrno();
}

InputFile::~InputFile() { close(number_); }

size_t InputFile::Size() const {
  struct stat status{};
  if (fstat(number_, &status) != 0) FailOnErrno();
  if (!S_ISREG(status.st_mode)) Fail(ErrorCode::kIo, "this is not a regular file");
  return static_cast<size_t>(status.st_size);
}

std::shared_ptr<const void> InputFile::Map(size_t size) const {
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, number_, 0);
  if (start == MAP_FAILED) FailOnErrno();
  return std::shared_ptr<void>(start, [size](void* mapping) { munmap(mapping, size); });
}

void InputFile::Read(std::span<std::byte> target) const {
  while (!target.empty()) {
    const ssize_t count = read(number_, target.data(), target.size());
    if (count == 0) Fail(ErrorCode::kIo, "the file was truncated while it was being read");
    if (count < 0 && errno != EINTR) FailOnErrno();
    if (count > 0) target = target.subspan(static_cast<size_t>(count));
  }
}

// libstdc++'s directory_iterator would end the process on std::bad_alloc.
std::vector<std::string> ListFolder(const std::string& path) {
  const auto close = [](DIR* open) { closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> listing(opendir(path.c_str()));
  std::vector<std::string> names;
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    names.emplace_back(entry->d_name);
  }
  return names;
}

}  // namespace oarlock::platform
