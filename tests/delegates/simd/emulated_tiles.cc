#include "tests/delegates/simd/emulated_tiles.h"

#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

namespace oarlock::testing {
namespace {

using Tile = std::array<std::array<uint32_t, 16>, 16>;
thread_local std::array<Tile, 8> tiles;
thread_local bool is_configured = false;

uint32_t AddBytes(uint32_t sum, uint32_t left, uint32_t right) {
  for (int shift = 0; shift < 32; shift += 8)
    sum += static_cast<uint8_t>(left >> shift) * static_cast<int8_t>(right >> shift);
  return sum;
}

uint32_t AddBFloats(uint32_t sum, uint32_t left, uint32_t right) {
  const auto low = [](uint32_t pair) { return std::bit_cast<float>(pair << 16); };
  const auto high = [](uint32_t pair) { return std::bit_cast<float>(pair & 0xffff0000); };
  return std::bit_cast<uint32_t>(std::bit_cast<float>(sum) + low(left) * low(right) +
                                 high(left) * high(right));
}

struct Emulation {
  template <int kTile>
  static void Load(const void* rows, int64_t stride) {
    if (!is_configured) std::abort();
    for (int64_t r = 0; r < 16; ++r)
      std::memcpy(tiles[kTile][r].data(), static_cast<const char*>(rows) + r * stride, 64);
  }
  template <int kTile>
  static void Store(void* rows, int64_t stride) {
    for (int64_t r = 0; r < 16; ++r)
      std::memcpy(static_cast<char*>(rows) + r * stride, tiles[kTile][r].data(), 64);
  }
  template <int kTile>
  static void Zero() {
    tiles[kTile] = {};
  }
  template <bool kIntegers, int kSums, int kLeft, int kWeights>
  static void Dot() {
    for (int m = 0; m < 16; ++m) {
      for (int k = 0; k < 16; ++k) {
        for (int n = 0; n < 16; ++n) {
          uint32_t& sum = tiles[kSums][m][n];
          sum = (kIntegers ? AddBytes : AddBFloats)(sum, tiles[kLeft][m][k], tiles[kWeights][k][n]);
        }
      }
    }
  }
};

}  // namespace

const simd::TileUnit* EmulatedTiles() {
  static constexpr simd::TileUnit kUnit{
      [] { is_configured = true; }, simd::MultiplyTiles<Emulation>, [] { is_configured = false; }};
  return &kUnit;
}

}  // namespace oarlock::testing
