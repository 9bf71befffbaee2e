// What the calls to Windows share.
#pragma once

#include <windows.h>

#include <memory>
#include <string>
#include <string_view>

namespace oarlock::platform {

// Between UTF-8 and UTF-16. What is not valid becomes U+FFFD.
std::wstring Widen(std::string_view text);
std::string Narrow(std::wstring_view text);

// The system's words for an error code, in UTF-8.
std::string DescribeError(DWORD code = GetLastError());

// The most that one call reads or writes.
inline constexpr size_t kLargestTransfer = size_t{1} << 30;

inline constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using Handle = std::unique_ptr<void, HandleCloser>;

// CreateFileW(). The result is null on a failure, which GetLastError() explains.
Handle OpenHandle(const std::string& path, DWORD access, DWORD sharing,
                  DWORD creation = OPEN_EXISTING, DWORD flags = FILE_ATTRIBUTE_NORMAL);

}  // namespace oarlock::platform
