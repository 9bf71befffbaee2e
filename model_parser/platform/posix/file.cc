#include "model_parser/platform/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <ctime>
#include <memory>
#include <system_error>
#include <utility>

#include "model_parser/base/fail.h"

namespace oarlock::platform {
namespace {

[[noreturn]] void FailOnErrno() {
  Fail(ErrorCode::kIo, "cannot read the file: {}", std::generic_category().message(errno));
}

constexpr int64_t kSecond = 1'000'000'000;

std::atomic<size_t> open_files{0};

// Wraps around for a time that is centuries away.
int64_t Nanoseconds(const timespec& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * kSecond + time.tv_nsec);
}

#ifdef __APPLE__
constexpr auto kModified = &stat::st_mtimespec;
constexpr auto kChanged = &stat::st_ctimespec;
#else
constexpr auto kModified = &stat::st_mtim;
constexpr auto kChanged = &stat::st_ctim;
#endif

FileStamp::Content ContentOf(const struct stat& status) {
  return {static_cast<uint64_t>(status.st_dev), status.st_ino,
          static_cast<size_t>(std::min<uint64_t>(status.st_size, SIZE_MAX)),
          Nanoseconds(status.*kModified)};
}

}  // namespace

bool FileStamp::IsTooRecent() const {
  // Files are stamped from the coarse clock, and FAT rounds that to two seconds.
  timespec now{};
#ifdef CLOCK_REALTIME_COARSE
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
#else
  now.tv_sec = time(nullptr) - 1;
#endif
  return Nanoseconds(now) - (HasWholeSeconds() ? 2 * kSecond : 0) <= changed_ns;
}

bool FileStamp::HasWholeSeconds() const { return changed_ns % kSecond == 0; }

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
InputFile::InputFile(const std::string& path)
    : path_(path), number_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (number_ < 0) FailOnErrno();
  struct stat status{};
  if (fstat(number_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(number_);
    Fail(ErrorCode::kIo, "this is not a regular file");
  }
  if (!std::in_range<ptrdiff_t>(status.st_size)) {
    close(number_);
    Fail(ErrorCode::kLimit, "the file is too large for a 32-bit process");
  }
  inode_ = status.st_ino;
  ++open_files;
}

InputFile::~InputFile() {
  --open_files;
  // A daemon closes every descriptor when it starts, and the number may be another file's by now.
  struct stat status{};
  if (fstat(number_, &status) != 0 || status.st_ino == inode_) close(number_);
}

FileStamp InputFile::Stamp() const {
  struct stat named{};
  const bool has_name = stat(path_.c_str(), &named) == 0;
  struct stat status{};
  if (fstat(number_, &status) != 0) FailOnErrno();
  return {.content = ContentOf(status),
          .entry = {status.st_nlink, status.st_mode, status.st_uid, status.st_gid,
                    has_name && named.st_ino == status.st_ino},
          .changed_ns = Nanoseconds(status.*kChanged)};
}

bool InputFile::StillHas(const FileStamp& stamp) const {
  struct stat status{};
  if (fstat(number_, &status) != 0) FailOnErrno();
  return ContentOf(status) == stamp.content && Nanoseconds(status.*kChanged) == stamp.changed_ns;
}

bool InputFile::Read(size_t offset, std::span<std::byte> target) const {
  for (size_t done = 0; done < target.size();) {
    const ssize_t count =
        pread(number_, &target[done], target.size() - done, static_cast<off_t>(offset + done));
    if (count == 0) return false;
    if (count < 0 && errno != EINTR) FailOnErrno();
    if (count > 0) done += static_cast<size_t>(count);
  }
  return true;
}

std::shared_ptr<const std::byte> InputFile::Map(size_t size) const {
  void* start = mmap(nullptr, size, PROT_READ, MAP_SHARED, number_, 0);
  if (start == MAP_FAILED) FailOnErrno();
  return {static_cast<std::byte*>(start), [size](std::byte* pages) { munmap(pages, size); }};
}

void InputFile::Touch() const { futimens(number_, nullptr); }

bool InputFile::AreTooManyOpen() {
  // select() takes only the first 1024 descriptors, however high the limit is.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return open_files > std::min<rlim_t>(limit.rlim_cur, 1024) / 4;
}

std::FILE* OpenStream(const std::string& path, const char* mode) {
  return std::fopen(path.c_str(), mode);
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

std::optional<FileStamp::Content> StampAt(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return ContentOf(status);
}

void MakeFolder(const std::string& path) {
  const auto make = [&] { return mkdir(path.c_str(), 0700) == 0 || errno == EEXIST; };
  if (make()) return;
  if (const size_t slash = path.rfind('/'); errno == ENOENT && slash != path.npos && slash > 0) {
    MakeFolder(path.substr(0, slash));
    if (make()) return;
  }
  Fail(ErrorCode::kIo, "cannot make the folder: {}", std::generic_category().message(errno));
}

void RemoveFile(const std::string& path) { unlink(path.c_str()); }

}  // namespace oarlock::platform
