#include "model_parser/platform/cache_sizes.h"

#include <fstream>
#include <vector>

#if defined(_WIN32)
#include "model_parser/platform/windows/win32.h"
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#else
#include <unistd.h>
#endif

namespace oarlock {

CacheSizes QueryCacheSizes() {
#if defined(_WIN32)
  DWORD size = 0;
  GetLogicalProcessorInformation(nullptr, &size);
  std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> parts(
      size / sizeof(SYSTEM_LOGICAL_PROCESSOR_INFORMATION));
  CacheSizes sizes;
  if (!GetLogicalProcessorInformation(parts.data(), &size)) return sizes;
  for (const auto& part : parts) {
    if (part.Relationship != RelationCache || part.Cache.Type == CacheInstruction) continue;
    if (part.Cache.Level == 1) sizes.l1_data = part.Cache.Size;
    if (part.Cache.Level == 2) sizes.l2 = part.Cache.Size;
  }
  return sizes;
#elif defined(__APPLE__)
  const auto ask = [](const char* name) {
    int64_t value = 0;
    size_t size = sizeof(value);
    return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : 0;
  };
  return {ask("hw.l1dcachesize"), ask("hw.l2cachesize")};
#else
#ifdef _SC_LEVEL2_CACHE_SIZE
  // glibc asks the processor itself, but only an x86 one tells it.
  const CacheSizes sizes{sysconf(_SC_LEVEL1_DCACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE)};
  if (sizes.l1_data > 0 && sizes.l2 > 0) return sizes;
#endif
  return ReadCacheSizes("/sys/devices/system/cpu/cpu0/cache");
#endif
}

CacheSizes ReadCacheSizes(const std::string& folder) {
  CacheSizes sizes;
  for (int index = 0;; ++index) {
    const std::string cache = folder + "/index" + std::to_string(index);
    int level = 0;
    if (!(std::ifstream(cache + "/level") >> level)) return sizes;
    std::string type;
    std::ifstream(cache + "/type") >> type;
    int32_t kibibytes = 0;
    char unit = 0;
    std::ifstream(cache + "/size") >> kibibytes >> unit;
    if (type == "Instruction" || unit != 'K' || kibibytes < 0) continue;
    if (level == 1) sizes.l1_data = int64_t{kibibytes} * 1024;
    if (level == 2) sizes.l2 = int64_t{kibibytes} * 1024;
  }
}

}  // namespace oarlock
