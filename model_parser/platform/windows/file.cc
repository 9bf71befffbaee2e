#include "model_parser/platform/file.h"

#include <algorithm>
#include <atomic>

#include "model_parser/base/fail.h"
#include "model_parser/platform/path.h"
#include "model_parser/platform/windows/win32.h"

namespace oarlock::platform {
namespace {

[[noreturn]] void FailOnLastError() {
  Fail(ErrorCode::kIo, "cannot read the file: {}", DescribeError());
}

constexpr int64_t kSecond = 1'000'000'000;

std::atomic<size_t> open_files{0};

uint64_t Joined(DWORD high, DWORD low) { return uint64_t{high} << 32 | low; }

// Since 1970, from steps of 100 ns since 1601. Wraps around for a time that is centuries away.
int64_t Nanoseconds(uint64_t steps) {
  return static_cast<int64_t>((steps - 116'444'736'000'000'000) * 100);
}

int64_t Nanoseconds(const FILETIME& time) {
  return Nanoseconds(Joined(time.dwHighDateTime, time.dwLowDateTime));
}

FileStamp::Content ContentOf(const BY_HANDLE_FILE_INFORMATION& status) {
  const uint64_t size = Joined(status.nFileSizeHigh, status.nFileSizeLow);
  return {status.dwVolumeSerialNumber, Joined(status.nFileIndexHigh, status.nFileIndexLow),
          static_cast<size_t>(std::min<uint64_t>(size, SIZE_MAX)),
          Nanoseconds(status.ftLastWriteTime)};
}

std::optional<BY_HANDLE_FILE_INFORMATION> StatusAt(const std::string& path, DWORD flags) {
  const Handle file = OpenHandle(path, FILE_READ_ATTRIBUTES, kShareAll, OPEN_EXISTING, flags);
  BY_HANDLE_FILE_INFORMATION status{};
  if (file == nullptr || !GetFileInformationByHandle(file.get(), &status)) return std::nullopt;
  return status;
}

}  // namespace

bool FileStamp::IsTooRecent() const {
  // Files are stamped from this coarse clock, and FAT rounds that to two seconds.
  FILETIME now{};
  GetSystemTimeAsFileTime(&now);
  return Nanoseconds(now) - (HasWholeSeconds() ? 2 * kSecond : 0) <= changed_ns;
}

bool FileStamp::HasWholeSeconds() const { return changed_ns % kSecond == 0; }

// Windows may stamp a file only when its writer closes it, so writers are kept out instead.
InputFile::InputFile(const std::string& path) : path_(path) {
  Handle file = OpenHandle(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE);
  has_writer_ = file == nullptr && GetLastError() == ERROR_SHARING_VIOLATION;
  if (has_writer_) file = OpenHandle(path, GENERIC_READ, kShareAll);
  if (file == nullptr) {
    const DWORD code = GetLastError();
    if (std::error_code ignored; !std::filesystem::is_directory(Path(path), ignored)) {
      SetLastError(code);
      FailOnLastError();
    }
  }
  if (file == nullptr || GetFileType(file.get()) != FILE_TYPE_DISK) {
    Fail(ErrorCode::kIo, "this is not a regular file");
  }
  handle_ = file.release();
  ++open_files;
}

InputFile::~InputFile() {
  --open_files;
  CloseHandle(handle_);
}

FileStamp InputFile::Stamp() const {
  const auto named = StatusAt(path_, FILE_ATTRIBUTE_NORMAL);
  BY_HANDLE_FILE_INFORMATION status{};
  FILE_BASIC_INFO times{};
  if (!GetFileInformationByHandle(handle_, &status) ||
      !GetFileInformationByHandleEx(handle_, FileBasicInfo, &times, sizeof(times))) {
    FailOnLastError();
  }
  const FileStamp::Content content = ContentOf(status);
  // FAT keeps no time of change.
  const int64_t changed_ns =
      times.ChangeTime.QuadPart != 0 ? Nanoseconds(times.ChangeTime.QuadPart) : content.modified_ns;
  return {.content = content,
          .entry = {status.nNumberOfLinks, status.dwFileAttributes, 0, 0,
                    named && ContentOf(*named).inode == content.inode},
          // That stamp is always too recent to be trusted.
          .changed_ns = has_writer_ ? INT64_MAX : changed_ns};
}

bool InputFile::StillHas(const FileStamp& stamp) const {
  const FileStamp now = Stamp();
  return now.content == stamp.content && now.changed_ns == stamp.changed_ns;
}

bool InputFile::Read(size_t offset, std::span<std::byte> target) const {
  for (size_t done = 0; done < target.size();) {
    const uint64_t position = uint64_t{offset} + done;
    OVERLAPPED at{};
    at.Offset = static_cast<DWORD>(position);
    at.OffsetHigh = static_cast<DWORD>(position >> 32);
    const auto wanted = static_cast<DWORD>(std::min(target.size() - done, kLargestTransfer));
    DWORD count = 0;
    if (!ReadFile(handle_, &target[done], wanted, &count, &at) &&
        GetLastError() != ERROR_HANDLE_EOF) {
      FailOnLastError();
    }
    if (count == 0) return false;
    done += count;
  }
  return true;
}

std::shared_ptr<const std::byte> InputFile::Map(size_t size) const {
  const Handle mapping(CreateFileMappingW(handle_, nullptr, PAGE_READONLY, 0, 0, nullptr));
  void* start = mapping ? MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, size) : nullptr;
  if (start == nullptr) FailOnLastError();
  return {static_cast<std::byte*>(start), [](std::byte* pages) { UnmapViewOfFile(pages); }};
}

void InputFile::Touch() const {
  FILETIME now{};
  GetSystemTimeAsFileTime(&now);
  if (const Handle file = OpenHandle(path_, FILE_WRITE_ATTRIBUTES, kShareAll)) {
    SetFileTime(file.get(), nullptr, nullptr, &now);
  }
}

// Handles do not run out, but each takes memory of the kernel's.
bool InputFile::AreTooManyOpen() { return open_files > 4096; }

std::FILE* OpenStream(const std::string& path, const char* mode) {
  return _wfopen(Widen(path).c_str(), Widen(mode).c_str());
}

std::vector<std::string> ListFolder(const std::string& path) {
  WIN32_FIND_DATAW entry{};
  HANDLE first = FindFirstFileW((Path(path) / "*").c_str(), &entry);
  if (first == INVALID_HANDLE_VALUE) return {};
  const auto close = [](HANDLE open) { FindClose(open); };
  const std::unique_ptr<void, decltype(close)> listing(first);
  std::vector<std::string> names;
  do {
    names.push_back(Narrow(entry.cFileName));
  } while (FindNextFileW(listing.get(), &entry));
  return names;
}

std::optional<FileStamp::Content> StampAt(const std::string& path) {
  const auto status = StatusAt(path, FILE_FLAG_OPEN_REPARSE_POINT);
  constexpr DWORD kIrregular = FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT;
  if (!status || (status->dwFileAttributes & kIrregular) != 0) return std::nullopt;
  return ContentOf(*status);
}

void MakeFolder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(Path(path), error);
  if (error) Fail(ErrorCode::kIo, "cannot make the folder: {}", error.message());
}

void RemoveFile(const std::string& path) { DeleteFileW(Widen(path).c_str()); }

}  // namespace oarlock::platform
