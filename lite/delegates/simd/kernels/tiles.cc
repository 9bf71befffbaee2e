#include "lite/delegates/simd/kernels/tiles.h"

#include <array>

namespace oarlock::simd {

#if defined(__x86_64__) && defined(__GNUC__)
namespace {

// In assembly, since GCC's intrinsics do not tell it that a tile load reads memory.
struct Amx {
  template <int kTile>
  static void Load(const void* rows, int64_t stride) {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(rows), "r"(stride), "i"(kTile) : "memory");
  }
  template <int kTile>
  static void Store(void* rows, int64_t stride) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)"
                 :
                 : "r"(rows), "r"(stride), "i"(kTile)
                 : "memory");
  }
  template <int kTile>
  static void Zero() {
    asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
  }
  template <bool kIntegers, int kSums, int kLeft, int kWeights>
  static void Dot() {
    if constexpr (kIntegers) {
      asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0"
                   :
                   : "i"(kSums), "i"(kLeft), "i"(kWeights));
    } else {
      asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0"
                   :
                   : "i"(kSums), "i"(kLeft), "i"(kWeights));
    }
  }
};

// The operand of ldtilecfg.
struct alignas(64) TileConfig {
  uint8_t palette = 1;
  std::array<uint8_t, 15> reserved{};
  std::array<uint16_t, 16> row_bytes{64, 64, 64, 64, 64, 64, 64, 64};
  std::array<uint8_t, 16> rows{16, 16, 16, 16, 16, 16, 16, 16};
};
static_assert(sizeof(TileConfig) == 64);

void Acquire() {
  static constexpr TileConfig kConfig;
  asm volatile("ldtilecfg %0" : : "m"(kConfig));
}

// The system then has no tiles to save when it switches threads.
void Release() { asm volatile("tilerelease"); }

}  // namespace

const TileUnit* AmxTiles() {
  static constexpr TileUnit kAmx{Acquire, MultiplyTiles<Amx>, Release};
  return &kAmx;
}
#else
const TileUnit* AmxTiles() { return nullptr; }
#endif

}  // namespace oarlock::simd
