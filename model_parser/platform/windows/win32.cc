#include "model_parser/platform/windows/win32.h"

#include <array>
#include <cerrno>
#include <system_error>

#include "model_parser/base/fail.h"
#include "model_parser/platform/path.h"

namespace oarlock::platform {

std::wstring Widen(std::string_view text) {
  std::wstring wide(text.size(), L'\0');
  const auto size = static_cast<int>(text.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

std::string Narrow(std::wstring_view text) {
  std::string narrow(3 * text.size(), '\0');
  narrow.resize(WideCharToMultiByte(CP_UTF8, 0, text.data(), static_cast<int>(text.size()),
                                    narrow.data(), static_cast<int>(narrow.size()), nullptr,
                                    nullptr));
  return narrow;
}

std::string DescribeError(DWORD code) {
  // The Python package knows a missing file by these words.
  if (code == ERROR_FILE_NOT_FOUND || code == ERROR_PATH_NOT_FOUND) {
    return std::generic_category().message(ENOENT);
  }
  std::array<wchar_t, 512> words{};
  const DWORD length = FormatMessageW(
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
      nullptr, code, 0, words.data(), static_cast<DWORD>(words.size()), nullptr);
  std::string text = Narrow({words.data(), length});
  text.erase(text.find_last_not_of(". \r\n") + 1);
  return text.empty() ? fmt::format("error {}", code) : text;
}

Handle OpenHandle(const std::string& path, DWORD access, DWORD sharing, DWORD creation,
                  DWORD flags) {
  const std::wstring wide = Widen(path);
  HANDLE handle = CreateFileW(wide.c_str(), access, sharing, nullptr, creation, flags, nullptr);
  return Handle(handle != INVALID_HANDLE_VALUE ? handle : nullptr);
}

Path::Path(std::string_view text) : Native(Widen(text)) {}

std::string Path::string() const { return Narrow(native()); }

}  // namespace oarlock::platform
