#include "model_parser/platform/shared_library.h"

#include "model_parser/base/fail.h"
#include "model_parser/platform/path.h"
#include "model_parser/platform/windows/win32.h"

namespace oarlock::platform {
namespace {

// Neither it nor what it needs is looked for in the working folder or on PATH.
std::shared_ptr<void> Open(const Path& file, DWORD more_places) {
  DWORD mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);  // Or a damaged file would open a dialog box.
  HMODULE module =
      LoadLibraryExW(file.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | more_places);
  const DWORD code = GetLastError();
  SetThreadErrorMode(mode, nullptr);
  if (module == nullptr) Fail(ErrorCode::kIo, "{}: {}", file.string(), DescribeError(code));
  return {module, [](HMODULE loaded) { FreeLibrary(loaded); }};
}

}  // namespace

std::shared_ptr<void> LoadSharedLibrary(const std::string& path) {
  std::error_code error;
  Path::Native whole = std::filesystem::absolute(Path(path), error);
  if (error) Fail(ErrorCode::kIo, "{}: {}", path, error.message());
  return Open(whole.make_preferred(), LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR);
}

std::shared_ptr<void> LoadVulkanLoader() { return Open("vulkan-1.dll", 0); }

void* FindSymbol(const std::shared_ptr<void>& library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library.get()), name));
}

}  // namespace oarlock::platform
