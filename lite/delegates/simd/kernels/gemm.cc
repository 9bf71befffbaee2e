#include "lite/delegates/simd/kernels/gemm.h"

#include "lite/delegates/simd/cache_budgets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/gemm.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

// A tile prefetches at most a cache line for each step of its depth.
constexpr uintptr_t kMostPrefetchStep = 64;
constexpr int64_t kLeastDepthToPrefetchResult = 128;
// A deeper product is summed in parts, since the rounding error of a sum grows with its length.
constexpr int64_t kMostTerms = 384;

// Computes kRows x kVectors vectors of the result in registers.
template <int kRows, int kVectors>
HWY_INLINE void Tile(const Gemm& gemm, int64_t first_row, int64_t column, const float* weights,
                     uintptr_t fetch, uintptr_t fetch_step) {
  Vec sums[kRows * kVectors];
  OARLOCK_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const Vec bias = gemm.bias != nullptr ? Get(gemm.bias + column + v * kLanes) : Splat(0);
    OARLOCK_UNROLL
    for (int r = 0; r < kRows; ++r) sums[r * kVectors + v] = bias;
  }
  const int64_t stride = gemm.out_stride;
  const int64_t offset = first_row * stride + column;
  // Rows of the result lie too far apart for the processor to foresee them.
  if (gemm.run_length >= kLeastDepthToPrefetchResult) {
    for (const float* place : {static_cast<const float*>(gemm.sink.out), gemm.sink.residual}) {
      for (int r = 0; r < kRows && place != nullptr; ++r) {
        OARLOCK_UNROLL
        for (int64_t i = 0; i < kVectors * kLanes; i += kCacheLine)
          __builtin_prefetch(place + offset + r * stride + i);
      }
    }
  }
  const float* rows[kRows];
  OARLOCK_UNROLL
  for (int r = 0; r < kRows; ++r) rows[r] = gemm.rows[first_row + r];

  for (int64_t k : gemm.runs) {
    const int64_t end = k + gemm.run_length;
    do {  // Unrolled, this loop spills a register and loses 7%.
      __builtin_prefetch(reinterpret_cast<const void*>(fetch), 0, 2);  // NOLINT(*-int-to-ptr)
      fetch += fetch_step;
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

  if (gemm.accumulates) {
    const float* row = gemm.sink.out + offset;
    OARLOCK_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i] = hn::Add(sums[i], Get(row + i % kVectors * kLanes));
      if (i % kVectors + 1 == kVectors) row += stride;
    }
  }
  for (const PostOp& post_op : gemm.sink.post_ops.in_registers) {
    ApplyInRegisters(post_op, sums, [&](int64_t i) {
      return gemm.sink.residual + offset + i / kVectors * stride + i % kVectors * kLanes;
    });
  }
  float* out = gemm.sink.out + offset;
  const int64_t last_lanes = gemm.columns - column - (kVectors - 1) * kLanes;
  const auto store = [&](int64_t lanes) HWY_ATTR __attribute__((always_inline)) {
    OARLOCK_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      const bool last = i % kVectors + 1 == kVectors;
      PutUpTo(sums[i], out + i % kVectors * kLanes, last ? lanes : kLanes);
      if (last) out += stride;
    }
  };
  if (HWY_LIKELY(last_lanes >= kLanes)) {
    store(kLanes);
  } else {
    store(last_lanes);
  }
}

template <int kVectors>
HWY_NOINLINE void Panel(const Gemm& shared, int64_t column) {
  // Twelve sums, the weights and one input fill sixteen registers.
  constexpr int kRows = kHas32Registers || kVectors == 1 ? 8 : 12 / kVectors;
  const Gemm gemm = shared;  // The compiler cannot tell that stores leave `shared` alone.
  const int64_t depth = gemm.run_length * std::ssize(gemm.runs);
  const int64_t packed_depth = gemm.packed_depth > 0 ? gemm.packed_depth : depth;
  const float* weights = gemm.packed + column * packed_depth + gemm.first_depth * kVectors * kLanes;
  const int64_t count = std::ssize(gemm.rows);

  // First comes what lies after these weights: the next panel, or the next layer's first.
  constexpr uintptr_t kRowBytes = kVectors * kLanes * sizeof(float);
  const auto own = reinterpret_cast<uintptr_t>(weights);
  const uintptr_t next = own + packed_depth * kRowBytes;
  PrefetchRange next_panel{next, next + depth * kRowBytes};
  PrefetchRange* source = &next_panel;
  std::span<PrefetchRange> others = gemm.prefetch;
  // With few rows, the next panel must come faster to arrive in time.
  const uintptr_t step = std::clamp<uintptr_t>(kRowBytes / std::max<int64_t>(count / kRows, 1),
                                               gemm.prefetch_step, kMostPrefetchStep);

  // The last tile moves back to fit and computes some rows again, unless it would add them twice.
  const int64_t least = gemm.accumulates ? kRows : kRows / 2 + 1;
  int64_t row = 0;
  for (; count >= kRows && count - row >= least; row += kRows) {
    for (; source->next >= source->end && !others.empty(); others = others.subspan(1)) {
      source = others.data();
    }
    const bool fetches = source->next < source->end;
    Tile<kRows, kVectors>(gemm, std::min(row, count - kRows), column, weights,
                          fetches ? source->next : own, fetches ? step : 0);
    source->next += fetches ? depth * step : 0;
  }
  for (; count - row >= kRows / 2; row += kRows / 2) {
    Tile<kRows / 2, kVectors>(gemm, row, column, weights, own, 0);
  }
  if constexpr (kRows / 2 > 2) {
    for (; count - row >= 2; row += 2) Tile<2, kVectors>(gemm, row, column, weights, own, 0);
  }
  for (; row < count; ++row) Tile<1, kVectors>(gemm, row, column, weights, own, 0);
}

// A part is some whole runs, or a piece of a long one.
void PanelInParts(const Gemm& gemm, int64_t column, void (*panel)(const Gemm&, int64_t)) {
  const int64_t runs = std::ssize(gemm.runs);
  const int64_t pieces = (gemm.run_length + kMostTerms - 1) / kMostTerms;
  const int64_t runs_in_part = std::max<int64_t>(kMostTerms / gemm.run_length, 1);
  Gemm part = gemm;
  part.packed_depth = std::max(gemm.packed_depth, runs * gemm.run_length);
  for (int64_t run = 0; run < runs; run += runs_in_part) {
    for (int64_t piece = 0; piece < pieces; ++piece) {
      const int64_t skipped = gemm.run_length * piece / pieces;
      const int64_t start = gemm.runs[run] + skipped;
      part.runs = pieces > 1 ? std::span(&start, 1)
                             : gemm.runs.subspan(run, std::min(runs_in_part, runs - run));
      part.run_length = gemm.run_length * (piece + 1) / pieces - skipped;
      part.first_depth = gemm.first_depth + run * gemm.run_length + skipped;
      part.sink =
          run + runs_in_part >= runs && piece + 1 == pieces ? gemm.sink : Sink{gemm.sink.out};
      panel(part, column);
      part.accumulates = true;
      part.bias = nullptr;
    }
  }
}

void Multiply(const Gemm& gemm) {
  for (int64_t column = gemm.first_column; column < gemm.last_column;) {
    const int64_t width = PanelWidth(gemm.columns - column, kLanes);
    const auto panel = width == 3 * kLanes ? Panel<3> : width == 2 * kLanes ? Panel<2> : Panel<1>;
    if (std::ssize(gemm.runs) * gemm.run_length > kMostTerms) {
      PanelInParts(gemm, column, panel);
    } else {
      panel(gemm, column);
    }
    ApplyAfterStore(gemm.sink, column, std::min(width, gemm.columns - column),
                    std::ssize(gemm.rows), gemm.out_stride);
    column += width;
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
