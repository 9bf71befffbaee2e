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
constexpr int64_t kFullPanel = 3 * kLanes;
constexpr int kPanelsOfOneRow = 4;
// More than these come from beyond L2, and then faster as one stream.
constexpr int64_t kMostWeightsOfOneRow = 1 << 16;

// Finishes and stores kRows x kVectors vectors of the result, which start at `offset`.
template <int kRows, int kVectors>
HWY_INLINE void Store(const Gemm& gemm, Vec (&sums)[kRows * kVectors], int64_t offset,
                      int64_t stride, int64_t last_lanes) {
  if (gemm.accumulates) {
    const float* row = Opaque(gemm.sink.out + offset);
    OARLOCK_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i] = hn::Add(sums[i], Get(row + i % kVectors * kLanes));
      if (i % kVectors + 1 == kVectors) row = Opaque(row + stride);
    }
  }
  for (const PostOp& post_op : gemm.sink.post_ops.in_registers) {
    const float* row = gemm.sink.residual;
    ApplyInRegisters(post_op, sums, [&](int64_t i) {
      if (i % kVectors == 0) row = Opaque(row + (i == 0 ? offset : stride));
      return row + i % kVectors * kLanes;
    });
  }
  float* out = Opaque(gemm.sink.out + offset);
  const auto store = [&](int64_t lanes) HWY_ATTR OARLOCK_INLINE_LAMBDA {
    OARLOCK_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i) {
      const bool last = i % kVectors + 1 == kVectors;
      PutUpTo(sums[i], out + i % kVectors * kLanes, last ? lanes : kLanes);
      if (last) out = Opaque(out + stride);
    }
  };
  if (HWY_LIKELY(last_lanes >= kLanes)) {
    store(kLanes);
  } else {
    store(last_lanes);
  }
}

// Rows of the result lie too far apart for the processor to foresee them.
template <int kRows, int kVectors>
HWY_INLINE void PrefetchResult(const Gemm& gemm, int64_t offset) {
  for (const float* place : {static_cast<const float*>(gemm.sink.out), gemm.sink.residual}) {
    for (int r = 0; r < kRows && place != nullptr; ++r) {
      OARLOCK_UNROLL
      for (int64_t i = 0; i < kVectors * kLanes; i += kCacheLine)
        OARLOCK_PREFETCH(place + offset + r * gemm.out_stride + i);
    }
  }
}

// AArch64 multiplies by one lane of a vector, so that one load serves a row for four terms.
#undef OARLOCK_MULTIPLIES_BY_LANE
#define OARLOCK_MULTIPLIES_BY_LANE (HWY_ARCH_ARM_A64 && HWY_TARGET < HWY_EMU128)

#if OARLOCK_MULTIPLIES_BY_LANE
template <int kLane, int kRows, int kVectors>
HWY_INLINE void AddLaneProducts(const Vec (&terms)[kRows], const float* weights,
                                Vec (&sums)[kRows * kVectors]) {
  OARLOCK_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const Vec w = Get(weights + (kLane * kVectors + v) * kLanes);
    OARLOCK_UNROLL
    for (int r = 0; r < kRows; ++r) {
      Vec& sum = sums[r * kVectors + v];
      sum.raw = vfmaq_laneq_f32(sum.raw, w.raw, terms[r].raw, kLane);
    }
  }
  if constexpr (kLane + 1 < kLanes)
    AddLaneProducts<kLane + 1, kRows, kVectors>(terms, weights, sums);
}
#endif

// Adds the products of kRows rows with kVectors vectors of weights. With kTerms of 2, neighbouring
// lanes take neighbouring terms.
template <int kRows, int kVectors, int kTerms>
HWY_INLINE void AddProducts(const Gemm& gemm, int64_t first_row, const float* weights,
                            uintptr_t fetch, uintptr_t fetch_step, Vec (&sums)[kRows * kVectors]) {
  const float* rows[kRows];
  OARLOCK_UNROLL
  for (int r = 0; r < kRows; ++r) rows[r] = gemm.rows[first_row + r];

  for (const int64_t run : gemm.runs) {
    // A 32-bit processor would count with two registers.
    auto k = static_cast<ptrdiff_t>(run);
    const auto end = static_cast<ptrdiff_t>(run + gemm.run_length);
#if OARLOCK_MULTIPLIES_BY_LANE
    for (; k + kLanes <= end; k += kLanes, weights += kLanes * kVectors * kLanes) {
      for (int half = 0; half < 2; ++half, fetch += kLanes / 2 * fetch_step)
        OARLOCK_PREFETCH_TO_L2(reinterpret_cast<const void*>(fetch));  // NOLINT(*-int-to-ptr)
      Vec terms[kRows];
      OARLOCK_UNROLL
      for (int r = 0; r < kRows; ++r) terms[r] = Get(rows[r] + k);
      AddLaneProducts<0, kRows, kVectors>(terms, weights, sums);
    }
    if (k == end) continue;
#endif
    do {  // Unrolled, this loop spills a register and loses 7%.
      OARLOCK_PREFETCH_TO_L2(reinterpret_cast<const void*>(fetch));  // NOLINT(*-int-to-ptr)
      fetch += kTerms * fetch_step;
      Vec w[kVectors];
      OARLOCK_UNROLL
      for (int v = 0; v < kVectors; ++v) w[v] = Get(weights + v * kLanes);
      weights += kVectors * kLanes;
      OARLOCK_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const Vec x = SplatTerms<kTerms>(rows[r] + k);
        OARLOCK_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          sums[r * kVectors + v] = hn::MulAdd(x, w[v], sums[r * kVectors + v]);
        }
      }
    } while ((k += kTerms) != end);
  }
}

HWY_INLINE Vec BiasAt(const Gemm& gemm, int64_t column) {
  return gemm.bias != nullptr ? Get(gemm.bias + column) : Splat(0);
}

#if OARLOCK_HAS_PAIRS
// Each row has kHalves vectors of sums, which are added up to half as many.
template <int kRows, int kHalves>
HWY_INLINE void StorePairs(const Gemm& gemm, const Vec (&pairs)[kRows * kHalves], int64_t offset,
                           int64_t column) {
  if constexpr (kHalves == 1 && kRows % 2 == 0) {
    if (gemm.out_stride == kLanes / 2 && gemm.columns == kLanes / 2) {  // Two rows are one vector.
      const Vec bias = hn::ConcatLowerLower(Tag(), BiasAt(gemm, 0), BiasAt(gemm, 0));
      Vec sums[kRows / 2];
      OARLOCK_UNROLL
      for (int i = 0; i < kRows / 2; ++i)
        sums[i] = hn::Add(AddPairs(pairs[2 * i], pairs[2 * i + 1]), bias);
      return Store<kRows / 2, 1>(gemm, sums, offset, kLanes, kLanes);
    }
  }
  constexpr int kVectors = (kHalves + 1) / 2;
  Vec sums[kRows * kVectors];
  OARLOCK_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const Vec bias = BiasAt(gemm, column + v * kLanes);
    OARLOCK_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Vec* row = pairs + r * kHalves;
      sums[r * kVectors + v] =
          hn::Add(AddPairs(row[2 * v], row[std::min(2 * v + 1, kHalves - 1)]), bias);
    }
  }
  Store<kRows, kVectors>(gemm, sums, offset, gemm.out_stride,
                         gemm.columns - column - (kVectors - 1) * kLanes);
}
#endif

// Computes kRows rows of a panel in registers.
template <int kRows, int kVectors, int kTerms>
HWY_INLINE void Tile(const Gemm& gemm, int64_t first_row, int64_t column, const float* weights,
                     uintptr_t fetch, uintptr_t fetch_step) {
  Vec sums[kRows * kVectors];
  OARLOCK_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const Vec start = kTerms == 1 ? BiasAt(gemm, column + v * kLanes) : Splat(0);
    OARLOCK_UNROLL
    for (int r = 0; r < kRows; ++r) sums[r * kVectors + v] = start;
  }
  const int64_t offset = first_row * gemm.out_stride + column;
  if (gemm.run_length >= kLeastDepthToPrefetchResult)
    PrefetchResult<kRows, (kVectors + kTerms - 1) / kTerms>(gemm, offset);
  AddProducts<kRows, kVectors, kTerms>(gemm, first_row, weights, fetch, fetch_step, sums);
#if OARLOCK_HAS_PAIRS
  if constexpr (kTerms == 2) return StorePairs<kRows, kVectors>(gemm, sums, offset, column);
#endif
  Store<kRows, kVectors>(gemm, sums, offset, gemm.out_stride,
                         gemm.columns - column - (kVectors - 1) * kLanes);
}

constexpr int TileRows(int vectors) {
  if (vectors > 3) return 4;
  // V8 keeps two of x86's sixteen registers, and a product needs one of its own before it is added.
  if (HWY_ARCH_WASM) return vectors == 3 ? 3 : 4;
  if (OARLOCK_MULTIPLIES_BY_LANE && vectors == 3)
    return 6;                                     // Each row's terms need a register too.
  if (HWY_ARCH_ARM_V7 && vectors == 2) return 4;  // With six, g++ spills a sum.
  // Twelve sums, the weights and one input fill sixteen registers.
  return kHas32Registers || vectors == 1 ? 8 : 12 / vectors;
}

template <int kVectors, int kTerms = 1>
HWY_NOINLINE void Panel(const Gemm& shared, int64_t column) {
  constexpr int kRows = TileRows(kVectors);
  constexpr int64_t kWidth = kVectors * kLanes / kTerms;
  const Gemm gemm = shared;  // The compiler cannot tell that stores leave `shared` alone.
  const int64_t depth = gemm.run_length * std::ssize(gemm.runs);
  const int64_t packed_depth = gemm.packed_depth > 0 ? gemm.packed_depth : depth;
  const float* weights = gemm.packed + column * packed_depth + gemm.first_depth * kWidth;
  const int64_t count = std::ssize(gemm.rows);

  // First comes what lies after these weights: the next panel, or the next layer's first.
  constexpr uintptr_t kRowBytes = kWidth * sizeof(float);
  constexpr uintptr_t kRoomBytes = (kWidth + kLanes - 1) / kLanes * kLanes * sizeof(float);
  const auto own = reinterpret_cast<uintptr_t>(weights);
  const uintptr_t next = own + packed_depth * kRoomBytes;
  PrefetchRange next_panel{next, next + static_cast<uintptr_t>(depth) * kRowBytes};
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
    Tile<kRows, kVectors, kTerms>(gemm, std::min(row, count - kRows), column, weights,
                                  fetches ? source->next : own, fetches ? step : 0);
    source->next += fetches ? depth * step : 0;
  }
  for (; count - row >= kRows / 2; row += kRows / 2) {
    Tile<kRows / 2, kVectors, kTerms>(gemm, row, column, weights, own, 0);
  }
  if constexpr (kRows / 2 > 2) {
    for (; count - row >= 2; row += 2)
      Tile<2, kVectors, kTerms>(gemm, row, column, weights, own, 0);
  }
  for (; row < count; ++row) Tile<1, kVectors, kTerms>(gemm, row, column, weights, own, 0);
}

// The three sums of a lone row would wait for each other, so it takes several full panels at once.
void PanelsOfOneRow(const Gemm& gemm, int64_t column) {
  const int64_t depth = gemm.run_length * std::ssize(gemm.runs);
  const int64_t packed_depth = gemm.packed_depth > 0 ? gemm.packed_depth : depth;
  const float* weights = gemm.packed + column * packed_depth + gemm.first_depth * kFullPanel;
  constexpr int kVectors = 3 * kPanelsOfOneRow;
  Vec sums[kVectors];
  OARLOCK_UNROLL
  for (int v = 0; v < kVectors; ++v) sums[v] = BiasAt(gemm, column + v * kLanes);
  for (const int64_t run : gemm.runs) {
    for (const float term : std::span(gemm.rows[0] + run, gemm.run_length)) {
      OARLOCK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vec w = Get(weights + v / 3 * kFullPanel * packed_depth + v % 3 * kLanes);
        sums[v] = hn::MulAdd(Splat(term), w, sums[v]);
      }
      weights += kFullPanel;
    }
  }
  Store<1, kVectors>(gemm, sums, column, 0, gemm.columns - column - (kVectors - 1) * kLanes);
}

// What computes the next `width` columns.
struct Pass {
  void (*run)(const Gemm& gemm, int64_t column);
  int64_t width;
};

Pass PassAt(const Gemm& gemm, int64_t column) {
  const int64_t remaining = gemm.columns - column;
  constexpr int64_t kLead = (kPanelsOfOneRow - 1) * kFullPanel;
  const int64_t weights = gemm.run_length * std::ssize(gemm.runs) * gemm.columns;
  if (gemm.rows.size() == 1 && weights <= kMostWeightsOfOneRow &&
      gemm.last_column - column > kLead && PanelWidth(remaining - kLead, kLanes) == kFullPanel &&
      (!gemm.is_paired || remaining > kLead + kFullPanel)) {
    return {PanelsOfOneRow, kLead + kFullPanel};
  }
  const int64_t width = PanelWidth(remaining, kLanes);
#if OARLOCK_HAS_PAIRS
  if (gemm.is_paired && remaining < width) {
    return {width == kFullPanel ? Panel<5, 2> : width > kLanes ? Panel<3, 2> : Panel<1, 2>, width};
  }
#endif
  return {width == kFullPanel ? Panel<3> : width > kLanes ? Panel<2> : Panel<1>, width};
}

// A part is some whole runs, or a piece of a long one. No pair of terms is parted.
void PanelInParts(const Gemm& gemm, int64_t column, void (*panel)(const Gemm&, int64_t)) {
  const int64_t runs = std::ssize(gemm.runs);
  const int64_t pieces = (gemm.run_length + kMostTerms - 1) / kMostTerms;
  const int64_t runs_in_part = std::max<int64_t>(kMostTerms / gemm.run_length, 1);
  const auto piece_start = [&](int64_t piece) {
    return piece == pieces ? gemm.run_length : gemm.run_length * piece / pieces / 2 * 2;
  };
  Gemm part = gemm;
  part.packed_depth = std::max(gemm.packed_depth, runs * gemm.run_length);
  for (int64_t run = 0; run < runs; run += runs_in_part) {
    for (int64_t piece = 0; piece < pieces; ++piece) {
      const int64_t skipped = piece_start(piece);
      const int64_t start = gemm.runs[run] + skipped;
      part.runs = pieces > 1 ? std::span(&start, 1)
                             : gemm.runs.subspan(run, std::min(runs_in_part, runs - run));
      part.run_length = piece_start(piece + 1) - skipped;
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
    const auto [panel, width] = PassAt(gemm, column);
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

template <int kTerms>
void ScaleRows(const float* in, int64_t depth, int64_t length, const float* factors, float* out) {
  for (int64_t k = 0; k < depth; k += kTerms, in += length, out += length) {
    const Vec factor = SplatTerms<kTerms>(factors + k);
    for (int64_t i = 0; i < length; i += kLanes) Put(hn::Mul(Get(in + i), factor), out + i);
  }
}

void Scale(const float* panel, int64_t depth, int64_t width, bool is_paired, const float* factors,
           float* out) {
  if (is_paired) return ScaleRows<2>(panel, depth, 2 * width - kLanes, factors, out);
  ScaleRows<1>(panel, depth, width, factors, out);
}

}  // namespace
}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::simd {

HWY_EXPORT(Multiply);
void RunGemm(const Gemm& gemm) { HWY_DYNAMIC_DISPATCH(Multiply)(gemm); }

HWY_EXPORT(Scale);
void ScalePanel(const float* panel, int64_t depth, int64_t width, bool is_paired,
                const float* factors, float* out) {
  HWY_DYNAMIC_DISPATCH(Scale)(panel, depth, width, is_paired, factors, out);
}

}  // namespace oarlock::simd
#endif
