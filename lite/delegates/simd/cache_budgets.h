// How much data each technique may keep in the processor's caches. All counts are of floats.
//
// The fractions were measured on a core with 32 KB of L1 and 512 KB of L2. They decide only how
// work is cut up, so they change the speed, and the results by no more than rounding.
#pragma once

#include <algorithm>
#include <cstdint>

#include "model_parser/platform/cache_sizes.h"

namespace oarlock::simd {

inline constexpr int64_t kCacheLine = 16;

// A transposition works on blocks of this size. The block read and the block written take 16 KB,
// which is the smallest L1.
inline constexpr int64_t kTransposeRows = 32;
inline constexpr int64_t kTransposeColumns = 64;

class CacheBudgets {
 public:
  // An unknown size counts as that of the measured core. The upper bounds are there because a cache
  // above them is as a rule shared by several cores, or misreported by a virtual machine.
  explicit constexpr CacheBudgets(CacheSizes bytes)
      : l1_(Floats(bytes.l1_data, /*unknown=*/32 << 10, /*least=*/16 << 10, /*most=*/64 << 10)),
        l2_(Floats(bytes.l2, /*unknown=*/512 << 10, /*least=*/128 << 10, /*most=*/2048 << 10)),
        capped_l2_(std::min<int64_t>(l2_, (512 << 10) / sizeof(float))) {}

  // Elements that an elementwise operator takes through all its passes before it goes on. Two
  // operands and the result then stay in L1.
  constexpr int64_t elementwise_chunk() const { return l1_ / 4; }

  // The interleaved rows of an integer depthwise layer, which share L1 with its sums.
  constexpr int64_t interleaved_rows() const { return l1_ / 3; }

  // An image between two layers of a chain is stored whole up to this size, since it stays in L2
  // anyway. A larger one is streamed.
  constexpr int64_t stored_image() const { return capped_l2_ / 4; }

  // The weights of a chain's layers, apart from the largest set. The layers take turns, so their
  // weights share L2 with the rows in flight.
  constexpr int64_t chain_weights() const { return capped_l2_ * 3 / 16; }

  // The input and output pixels of one matrix product in a direct convolution. They stay in L2
  // while the panels of weights pass over them.
  constexpr int64_t product_pixels() const { return l2_ * 3 / 8; }

  // The left-hand rows of any other matrix product, which stay in L2 in the same way.
  constexpr int64_t product_left() const { return l2_ * 3 / 4; }

  // Above this, Winograd's transformed weights come from memory for each product, so more tiles
  // are multiplied at once.
  constexpr int64_t winograd_weights() const { return capped_l2_ * 2; }

 private:
  // In whole pages, so that every budget is a whole number of cache lines.
  static constexpr int64_t Floats(int64_t bytes, int64_t unknown, int64_t least, int64_t most) {
    return (bytes > 0 ? std::clamp(bytes, least, most) : unknown) / 4096 * 1024;
  }

  int64_t l1_;
  int64_t l2_;
  // For the budgets that shrink with L2 but do not grow with it. On a core with 1.25 MB, growing
  // them gained nothing and slowed some networks by about 3%.
  int64_t capped_l2_;
};

}  // namespace oarlock::simd
