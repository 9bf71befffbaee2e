// Fast hashes, for naming content and noticing damage. They are no defence against forgery.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "model_parser/base/bytes.h"

namespace oarlock {

struct Digest {
  std::string ToHex() const;  // 32 digits.
  auto operator<=>(const Digest&) const = default;

  uint64_t low = 0;
  uint64_t high = 0;
};

Digest DigestOf(parser::ByteSpan bytes);

}  // namespace oarlock
