#include "model_parser/platform/shared_library.h"

#include <dlfcn.h>

#include "model_parser/base/fail.h"

namespace oarlock::platform {
namespace {

std::shared_ptr<void> Open(const std::string& file) {
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc and musl keep the message for each thread.
  if (handle == nullptr) Fail(ErrorCode::kIo, "{}", dlerror());
  return {handle, dlclose};
}

}  // namespace

std::shared_ptr<void> LoadSharedLibrary(const std::string& path) {
  // Without a slash, dlopen would search the system's folders and not the current one.
  return Open(path.find('/') == std::string::npos ? "./" + path : path);
}

std::shared_ptr<void> LoadVulkanLoader() {
#if defined(__ANDROID__)
  return Open("libvulkan.so");
#elif defined(__APPLE__)
  return Open("libvulkan.1.dylib");
#else
  return Open("libvulkan.so.1");
#endif
}

void* FindSymbol(const std::shared_ptr<void>& library, const char* name) {
  return dlsym(library.get(), name);
}

}  // namespace oarlock::platform
