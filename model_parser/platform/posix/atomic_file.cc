#include "model_parser/platform/atomic_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <list>
#include <random>
#include <system_error>
#include <utility>
#include <vector>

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

std::string RandomSuffix() { return fmt::format("-{:08x}.tmp", std::random_device()()); }

// It lies beside the target, so that renaming stays within one file system.
class TemporaryFile {
 public:
  TemporaryFile(std::string target, const std::string& prefix)
      : target_(std::move(target)),
        path_(prefix + RandomSuffix()),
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
  void Write(std::span<const std::span<const std::byte>> pieces, bool sync) {
    // A file that was private stays so. FAT has no such bits, so a failure is no error.
    struct stat old{};
    if (stat(target_.c_str(), &old) == 0) fchmod(number_, old.st_mode & 0777);
    // Few large writes let the system keep the file in large pages, which are quick to map.
    std::vector<iovec> all;
    for (const std::span<const std::byte> piece : pieces) {
      if (!piece.empty()) all.push_back({const_cast<std::byte*>(piece.data()), piece.size()});
    }
    for (std::span<iovec> left = all; !left.empty();) {
      const ssize_t count = writev(number_, left.data(), std::min<size_t>(left.size(), IOV_MAX));
      if (count < 0 && errno != EINTR) FailOnErrno(target_);
      for (size_t done = std::max<ssize_t>(count, 0); done > 0;) {
        const size_t taken = std::min(done, left[0].iov_len);
        left[0] = {static_cast<std::byte*>(left[0].iov_base) + taken, left[0].iov_len - taken};
        if (left[0].iov_len == 0) left = left.subspan(1);
        done -= taken;
      }
    }
    if ((sync && fsync(number_) != 0) || close(std::exchange(number_, -1)) != 0)
      FailOnErrno(target_);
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
  for (const OutputFile& file : files) {
    // Hidden, so that one left by a kill is not taken for a model.
    const std::string prefix = std::filesystem::path(file.path).replace_filename(".oarlock");
    written.emplace_back(file.path, prefix).Write({&file.bytes, 1}, /*sync=*/true);
  }
  for (const TemporaryFile& file : written) file.Publish(replace);
}

void ReplaceWithoutSync(const std::string& path,
                        std::span<const std::span<const std::byte>> pieces) {
  // Writing past this limit would raise a signal that ends the process.
  rlimit limit{};
  rlim_t size = 0;
  for (const std::span<const std::byte> piece : pieces) size += piece.size();
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
    errno = EFBIG;
    FailOnErrno(path);
  }
  TemporaryFile file(path, path);
  file.Write(pieces, /*sync=*/false);
  file.Publish(/*replace=*/true);
}

}  // namespace oarlock
