#include "model_parser/platform/atomic_file.h"

#include <algorithm>
#include <list>
#include <random>
#include <utility>

#include "model_parser/base/fail.h"
#include "model_parser/platform/file.h"
#include "model_parser/platform/path.h"
#include "model_parser/platform/windows/win32.h"

namespace oarlock {
namespace {

using platform::Widen;

[[noreturn]] void FailToWrite(const std::string& path, DWORD code = GetLastError()) {
  if (code == ERROR_ALREADY_EXISTS || code == ERROR_FILE_EXISTS) {
    Fail(ErrorCode::kIo, "{} already exists", path);
  }
  Fail(ErrorCode::kIo, "cannot write {}: {}", path, platform::DescribeError(code));
}

void CheckTarget(const std::string& path, bool replace) {
  const DWORD attributes = GetFileAttributesW(Widen(path).c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES) return;
  if ((attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_DEVICE)) != 0) {
    Fail(ErrorCode::kIo, "cannot write {}: it is a folder or a device", path);
  }
  if (!replace) FailToWrite(path, ERROR_ALREADY_EXISTS);
}

// Returns the error's code, or 0.
DWORD Rename(const std::string& from, const std::string& to, bool replace) {
  const DWORD flags = replace ? MOVEFILE_REPLACE_EXISTING : 0;
  return MoveFileExW(Widen(from).c_str(), Widen(to).c_str(), flags) ? 0 : GetLastError();
}

std::string RandomSuffix() { return fmt::format("-{:08x}.tmp", std::random_device()()); }

// It lies beside the target, so that renaming stays within one file system.
class TemporaryFile {
 public:
  TemporaryFile(std::string target, const std::string& prefix)
      : target_(std::move(target)),
        prefix_(prefix),
        path_(prefix + RandomSuffix()),
        handle_(platform::OpenHandle(path_, GENERIC_WRITE, 0, CREATE_NEW)) {
    if (handle_ == nullptr) FailToWrite(target_);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    handle_.reset();
    platform::RemoveFile(path_);
  }

  void Write(std::span<const std::span<const std::byte>> pieces, bool sync) {
    for (std::span<const std::byte> left : pieces) {
      for (DWORD count = 0; !left.empty(); left = left.subspan(count)) {
        const auto size = static_cast<DWORD>(std::min(left.size(), platform::kLargestTransfer));
        if (!WriteFile(handle_.get(), left.data(), size, &count, nullptr)) FailToWrite(target_);
      }
    }
    if (sync && !FlushFileBuffers(handle_.get())) FailToWrite(target_);
    handle_.reset();
  }

  void Publish(bool replace) const {
    DWORD code = Rename(path_, target_, replace);
    // A file that a model or a cache holds open cannot be replaced, but it can be moved aside.
    if (replace && (code == ERROR_ACCESS_DENIED || code == ERROR_SHARING_VIOLATION) &&
        (GetFileAttributesW(Widen(target_).c_str()) & FILE_ATTRIBUTE_READONLY) == 0) {
      const std::string aside = prefix_ + RandomSuffix();
      if (Rename(target_, aside, /*replace=*/false) != 0) FailToWrite(target_, code);
      code = Rename(path_, target_, /*replace=*/false);
      if (code == 0) {
        platform::RemoveFile(aside);
      } else {
        Rename(aside, target_, /*replace=*/false);
      }
    }
    if (code != 0) FailToWrite(target_, code);
  }

 private:
  std::string target_;
  std::string prefix_;
  std::string path_;
  platform::Handle handle_;
};

}  // namespace

void WriteFilesAtomically(std::span<const OutputFile> files, bool replace) {
  for (const OutputFile& file : files) CheckTarget(file.path, replace);
  std::list<TemporaryFile> written;
  for (const OutputFile& file : files) {
    // With a dot, so that one left by a kill is not taken for a model.
    const std::string prefix = platform::Path(file.path).replace_filename(".oarlock");
    written.emplace_back(file.path, prefix).Write({&file.bytes, 1}, /*sync=*/true);
  }
  for (const TemporaryFile& file : written) file.Publish(replace);
}

void ReplaceWithoutSync(const std::string& path,
                        std::span<const std::span<const std::byte>> pieces) {
  TemporaryFile file(path, path);
  file.Write(pieces, /*sync=*/false);
  file.Publish(/*replace=*/true);
}

}  // namespace oarlock
