#include "model_parser/platform/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <list>
#include <random>
#include <system_error>
#include <utility>

#include "model_parser/base/fail.h"

namespace oarlock {
namespace {

[[noreturn]] void FailOnErrno(const std::string& path) {
  Fail(ErrorCode::kIo, "cannot write {}: {}", path, std::generic_category().message(errno));
}

[[noreturn]] void FailOnExisting(const std::string& path) {
  Fail(ErrorCode::kIo, "{} already exists", path);
}

void CheckTarget(const std::string& path, bool replace) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return;
  if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) {
    Fail(ErrorCode::kIo, "cannot write {}: it is a folder or a device", path);
  }
  if (!replace) FailOnExisting(path);
}

// Hidden, so that one left by a kill is not taken for a model; beside the target, so that renaming
// stays within one file system.
class TemporaryFile {
 public:
  explicit TemporaryFile(const std::string& target)
      : target_(target),
        path_(std::filesystem::path(target).replace_filename(
            fmt::format(".oarlock-{:08x}.tmp", std::random_device()()))),
        number_(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    if (number_ < 0) FailOnErrno(target_);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    if (number_ >= 0) close(number_);
    unlink(path_.c_str());
  }

  // It closes the file, since a caller may write more files than a process can hold open.
  void Write(std::span<const std::byte> bytes) {
    // A file that was private stays so. FAT has no such bits, so a failure is no error.
    struct stat old{};
    if (stat(target_.c_str(), &old) == 0) fchmod(number_, old.st_mode & 0777);
    while (!bytes.empty()) {
      const ssize_t count = write(number_, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) FailOnErrno(target_);
      if (count > 0) bytes = bytes.subspan(static_cast<size_t>(count));
    }
    if (fsync(number_) != 0 || close(std::exchange(number_, -1)) != 0) FailOnErrno(target_);
  }

  void Publish(bool replace) const {
    // Unlike rename, link refuses a file that has appeared meanwhile; but FAT has no links.
    if (!replace) {
      if (link(path_.c_str(), target_.c_str()) == 0) return;
      if (errno == EEXIST) FailOnExisting(target_);
    }
    if (std::rename(path_.c_str(), target_.c_str()) != 0) FailOnErrno(target_);
  }

 private:
  std::string target_;
  std::string path_;
  int number_;
};

}  // namespace

void WriteFilesAtomically(std::span<const OutputFile> files, bool replace) {
  for (const OutputFile& file : files) CheckTarget(file.path, replace);
  std::list<TemporaryFile> written;
  for (const OutputFile& file : files) written.emplace_back(file.path).Write(file.bytes);
  for (const TemporaryFile& file : written) file.Publish(replace);
}

}  // namespace oarlock
