#include "model_parser/platform/build_id.h"

#include "model_parser/base/fail.h"
#include "model_parser/platform/file.h"
#include "model_parser/platform/windows/win32.h"

namespace oarlock::platform {

std::string BuildId() {
  static constexpr wchar_t kOwnAddress = 0;
  HMODULE module = nullptr;
  if (!GetModuleHandleExW(
          GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
          &kOwnAddress, &module)) {
    return {};
  }
  std::wstring path(32768, L'\0');  // The longest path there is.
  path.resize(GetModuleFileNameW(module, path.data(), static_cast<DWORD>(path.size())));
  const auto file = StampAt(Narrow(path));
  if (!file) return {};
  return fmt::format("{} {} {}", file->inode, file->size, file->modified_ns);
}

}  // namespace oarlock::platform
