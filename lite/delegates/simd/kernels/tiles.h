// Matrix products on AMX, whose eight tile registers hold 16 rows of 16 words each.
#pragma once

#include <cstdint>

namespace oarlock::simd {

inline constexpr int64_t kTileSide = 16;

// Up to two tiles of rows times a panel that is one or two tiles wide.
struct TileSums {
  const float* left;  // With room for whole tiles of rows.
  int64_t left_stride;
  int64_t rows;
  int64_t depth;  // In words; a multiple of kTileSide.
  const uint8_t* weights;
  int64_t width;
  const float* starts;  // As in PanelSums. Null for bfloat16, whose sums start at 0.
  float* sums;
};

// A thread multiplies between its own calls of `acquire` and `release`.
struct TileUnit {
  void (*acquire)();
  void (*multiply)(const TileSums&);
  void (*release)();
};

// Null where the compiler cannot build for AMX.
const TileUnit* AmxTiles();

// `Tiles` has the instructions, so that a test can put an emulation in their place. Tiles 0 to 3
// hold sums, 4 and 5 the rows, and 6 and 7 the weights.
template <typename Tiles, bool kIntegers, bool kTall, bool kWide>
void MultiplyTilesOfShape(const TileSums& job) {
  const int64_t left_bytes = job.left_stride * 4;
  const int64_t row_bytes = job.width * 4;
  const auto start = [&]<int kTile>() {
    if constexpr (kIntegers) {
      Tiles::template Load<kTile>(job.starts + kTile % 2 * kTileSide, 0);
    } else {
      Tiles::template Zero<kTile>();
    }
  };
  const auto store = [&]<int kTile>() {
    Tiles::template Store<kTile>(job.sums + (kTile / 2 * job.width + kTile % 2) * kTileSide,
                                 row_bytes);
  };
  const auto for_each_sum = [](const auto& visit) {
    visit.template operator()<0>();
    if constexpr (kWide) visit.template operator()<1>();
    if constexpr (kTall) visit.template operator()<2>();
    if constexpr (kTall && kWide) visit.template operator()<3>();
  };
  for_each_sum(start);
  for (int64_t word = 0; word < job.depth; word += kTileSide) {
    const uint8_t* weights = job.weights + word * row_bytes;
    Tiles::template Load<4>(job.left + word, left_bytes);
    Tiles::template Load<6>(weights, row_bytes);
    Tiles::template Dot<kIntegers, 0, 4, 6>();
    if constexpr (kWide) {
      Tiles::template Load<7>(weights + kTileSide * 4, row_bytes);
      Tiles::template Dot<kIntegers, 1, 4, 7>();
    }
    if constexpr (kTall) {
      Tiles::template Load<5>(job.left + kTileSide * job.left_stride + word, left_bytes);
      Tiles::template Dot<kIntegers, 2, 5, 6>();
      if constexpr (kWide) Tiles::template Dot<kIntegers, 3, 5, 7>();
    }
  }
  for_each_sum(store);
}

template <typename Tiles>
void MultiplyTiles(const TileSums& job) {
  const auto run = [&]<bool kIntegers>() {
    if (job.rows > kTileSide) {
      job.width > kTileSide ? MultiplyTilesOfShape<Tiles, kIntegers, true, true>(job)
                            : MultiplyTilesOfShape<Tiles, kIntegers, true, false>(job);
    } else {
      job.width > kTileSide ? MultiplyTilesOfShape<Tiles, kIntegers, false, true>(job)
                            : MultiplyTilesOfShape<Tiles, kIntegers, false, false>(job);
    }
  };
  job.starts != nullptr ? run.template operator()<true>() : run.template operator()<false>();
}

}  // namespace oarlock::simd
