#include "tools/cli/io/files.h"

#include <cctype>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>
#include <vector>

#include "model_parser/base/fail.h"
#include "model_parser/platform/atomic_file.h"
#include "model_parser/platform/file.h"
#include "model_parser/platform/path.h"

namespace oarlock::cli {
namespace {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

[[noreturn]] void FailOnFile(std::string_view action, const std::string& path) {
  Fail(ErrorCode::kIo, "cannot {} {}: {}", action, path, std::generic_category().message(errno));
}

void WriteInPlace(const NewFile& file) {
  const File stream(platform::OpenStream(file.path, "wb"));
  if (stream == nullptr ||
      std::fwrite(file.bytes.data(), 1, file.bytes.size(), stream.get()) != file.bytes.size() ||
      std::fflush(stream.get()) != 0) {
    FailOnFile("write", file.path);
  }
}

}  // namespace

std::string ReadFile(const std::string& path) {
  const File file(platform::OpenStream(path, "rb"));
  if (file == nullptr) FailOnFile("read", path);
  std::string bytes;
  char block[1 << 16];
  while (std::feof(file.get()) == 0) {
    const size_t count = std::fread(block, 1, sizeof(block), file.get());
    if (std::ferror(file.get()) != 0) FailOnFile("read", path);
    bytes.append(block, count);
  }
  return bytes;
}

void WriteFiles(std::span<const NewFile> files) {
  namespace fs = std::filesystem;
  std::vector<OutputFile> replaced;
  for (const NewFile& file : files) {
    std::error_code error;
    platform::Path target = file.path;
    const bool exists = fs::exists(target, error);
    if (exists) target = fs::canonical(target, error);
    if (exists && !fs::is_regular_file(target, error)) {
      WriteInPlace(file);
    } else {
      replaced.push_back({target.string(), std::as_bytes(std::span(file.bytes))});
    }
  }
  WriteFilesAtomically(replaced, /*replace=*/true);
}

void WriteFile(std::string path, std::string bytes) {
  const NewFile file{std::move(path), std::move(bytes)};
  WriteFiles({&file, 1});
}

void MakeFolder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(platform::Path(path), error);
  if (error) Fail(ErrorCode::kIo, "cannot make the folder {}: {}", path, error.message());
}

std::string SafeFileName(std::string_view name) {
  constexpr size_t kLongest = 120;
  std::string safe;
  for (const char c : name.substr(0, kLongest)) {
    const bool inner = (c == '.' || c == '-') && !safe.empty();
    safe += inner || std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : '_';
  }
  return safe.empty() ? "_" : safe;
}

}  // namespace oarlock::cli
