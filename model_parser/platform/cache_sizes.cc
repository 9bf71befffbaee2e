#include "model_parser/platform/cache_sizes.h"

#include <unistd.h>

#include <fstream>

namespace oarlock {

CacheSizes QueryCacheSizes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  // glibc asks the processor itself, but only an x86 one tells it.
  const CacheSizes sizes{sysconf(_SC_LEVEL1_DCACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE)};
  if (sizes.l1_data > 0 && sizes.l2 > 0) return sizes;
#endif
  return ReadCacheSizes("/sys/devices/system/cpu/cpu0/cache");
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
