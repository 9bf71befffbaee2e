#include "tools/cli/io/files.h"

#include <cctype>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "model_parser/base/fail.h"

namespace oarlock::cli {
namespace {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

[[noreturn]] void FailOnFile(std::string_view action, const std::string& path) {
  Fail(ErrorCode::kIo, "cannot {} {}: {}", action, path, std::generic_category().message(errno));
}

}  // namespace

std::string ReadFile(const std::string& path) {
  const File file(std::fopen(path.c_str(), "rb"));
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

void WriteFile(const std::string& path, std::initializer_list<std::string_view> parts) {
  const File file(std::fopen(path.c_str(), "wb"));
  if (file == nullptr) FailOnFile("write", path);
  for (const std::string_view part : parts) {
    if (!part.empty() && std::fwrite(part.data(), part.size(), 1, file.get()) != 1) {
      FailOnFile("write", path);
    }
  }
  if (std::fflush(file.get()) != 0) FailOnFile("write", path);
}

void MakeFolder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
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
