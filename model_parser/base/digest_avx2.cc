// The same hash as in digest.cc, three times as fast. This file is compiled for AVX2, so it must
// call no inline function that another file might share.
#ifdef OARLOCK_DIGEST_AVX2

#include <cstddef>
#include <cstdint>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace oarlock {

void DigestWithAvx2(const void* bytes, size_t size, uint64_t& low, uint64_t& high) {
  const XXH128_hash_t hash = XXH3_128bits(bytes, size);
  low = hash.low64;
  high = hash.high64;
}

}  // namespace oarlock

#endif
