#pragma once

#include <cstdint>
#include <string>

namespace oarlock {

// The data caches nearest to one core, in bytes. A size that the system does not tell is 0.
struct CacheSizes {
  int64_t l1_data = 0;
  int64_t l2 = 0;
};

// Those of this machine. Where its cores differ, they are those of one of them.
CacheSizes QueryCacheSizes();

// Those in a folder that is laid out like Linux's /sys/devices/system/cpu/cpu0/cache.
CacheSizes ReadCacheSizes(const std::string& folder);

}  // namespace oarlock
