#include "lite/delegates/simd/vector/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/vector/gemm.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/vector/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

// Computes kRows x kVectors vectors of the result in registers. Rows past the last repeat it.
template <int kRows, int kVectors>
HWY_INLINE void Tile(const Gemm& gemm, int64_t first_row, int64_t column, const float* weights) {
  const int64_t last_row = std::ssize(gemm.rows) - 1;
  Vec sums[kRows * kVectors];
  OARLOCK_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const Vec bias = gemm.bias != nullptr ? Get(gemm.bias + column + v * kLanes) : Splat(0);
    OARLOCK_UNROLL
    for (int r = 0; r < kRows; ++r) sums[r * kVectors + v] = bias;
  }
  const float* rows[kRows];
  OARLOCK_UNROLL
  for (int r = 0; r < kRows; ++r) rows[r] = gemm.rows[std::min(first_row + r, last_row)];

  for (int64_t k : gemm.runs) {
    const int64_t end = k + gemm.run_length;
    do {
      Vec w[kVectors];
      OARLOCK_UNROLL
      for (int v = 0; v < kVectors; ++v) w[v] = Get(weights + v * kLanes);
      weights += kVectors * kLanes;
      OARLOCK_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const Vec x = Splat(rows[r][k]);
        OARLOCK_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          sums[r * kVectors + v] = hn::MulAdd(x, w[v], sums[r * kVectors + v]);
        }
      }
    } while (++k != end);
  }

  int64_t offsets[kRows];
  OARLOCK_UNROLL
  for (int r = 0; r < kRows; ++r) {
    offsets[r] = std::min(first_row + r, last_row) * gemm.out_stride + column;
  }
  for (const Map& map : gemm.sink.epilogue.light) {
    ApplyLight(map, sums, [&](size_t i) {
      return gemm.sink.residual + offsets[i / kVectors] + i % kVectors * kLanes;
    });
  }
  float* const out = gemm.sink.out;
  const int64_t last_lanes = gemm.columns - column - (kVectors - 1) * kLanes;
  OARLOCK_UNROLL
  for (int r = 0; r < kRows; ++r) {
    OARLOCK_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      PutUpTo(sums[r * kVectors + v], out + offsets[r] + v * kLanes,
              v + 1 < kVectors ? kLanes : last_lanes);
    }
  }
}

template <int kVectors>
HWY_NOINLINE void Panel(const Gemm& shared, int64_t column) {
  // Twelve sums, the weights and one input fill sixteen registers.
  constexpr int kRows = kHas32Registers || kVectors == 1 ? 8 : 12 / kVectors;
  const Gemm gemm = shared;  // The compiler cannot tell that stores leave `shared` alone.
  const float* weights = gemm.packed + column * gemm.run_length * std::ssize(gemm.runs);
  const int64_t count = std::ssize(gemm.rows);
  int64_t row = 0;
  for (; count - row > kRows / 2; row += kRows) Tile<kRows, kVectors>(gemm, row, column, weights);
  if (count - row > 1) {
    Tile<kRows / 2, kVectors>(gemm, row, column, weights);
  } else if (count - row == 1) {
    Tile<1, kVectors>(gemm, row, column, weights);
  }
}

void Multiply(const Gemm& gemm) {
  for (int64_t column = gemm.first_column; column < gemm.last_column;) {
    const int64_t width = PanelWidth(gemm.columns - column, kLanes);
    if (width == 3 * kLanes) {
      Panel<3>(gemm, column);
    } else if (width == 2 * kLanes) {
      Panel<2>(gemm, column);
    } else {
      Panel<1>(gemm, column);
    }
    column += width;
  }
  if (gemm.sink.epilogue.rest.empty()) return;
  const int64_t width = gemm.last_column - gemm.first_column;
  if (width == gemm.out_stride) return ApplyRest(gemm.sink, 0, width * std::ssize(gemm.rows));
  for (int64_t row = 0; row < std::ssize(gemm.rows); ++row) {
    ApplyRest(gemm.sink, row * gemm.out_stride + gemm.first_column, width);
  }
}

}  // namespace
}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::simd {

HWY_EXPORT(Multiply);
void RunGemm(const Gemm& gemm) { HWY_DYNAMIC_DISPATCH(Multiply)(gemm); }

}  // namespace oarlock::simd
#endif
