#include "model_parser/base/digest.h"

#include <fmt/core.h>

// A private copy, so that no symbol is shared with the app's xxHash.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "model_parser/platform/processor.h"

namespace oarlock {

#ifdef OARLOCK_DIGEST_AVX2
void DigestWithAvx2(const void* bytes, size_t size, uint64_t& low, uint64_t& high);
#endif

std::string Digest::ToHex() const { return fmt::format("{:016x}{:016x}", high, low); }

Digest DigestOf(parser::ByteSpan bytes) {
#ifdef OARLOCK_DIGEST_AVX2
  if (platform::HasAvx2()) {
    Digest digest;
    DigestWithAvx2(bytes.data(), bytes.size(), digest.low, digest.high);
    return digest;
  }
#endif
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

}  // namespace oarlock
