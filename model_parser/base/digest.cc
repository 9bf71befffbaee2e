#include "model_parser/base/digest.h"

#include <fmt/core.h>

// A private copy, so that no symbol is shared with the app's xxHash.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace oarlock {

std::string Digest::ToHex() const { return fmt::format("{:016x}{:016x}", high, low); }

Digest DigestOf(parser::ByteSpan bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

}  // namespace oarlock
