#include "lite/delegates/simd/kernels/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/gemm.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

// A tile prefetches this many bytes for each step of its depth, about as fast as memory gives them.
constexpr uintptr_t kPrefetchStep = 16;

// Computes kRows x kVectors vectors of the result in registers.
template <int kRows, int kVectors>
HWY_INLINE void Tile(const Gemm& gemm, int64_t first_row, int64_t column, const float* weights,
                     uintptr_t fetch) {
  Vec sums[kRows * kVectors];
  OARLOCK_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const Vec bias = gemm.bias != nullptr ? Get(gemm.bias + column + v * kLanes) : Splat(0);
    OARLOCK_UNROLL
    for (int r = 0; r < kRows; ++r) sums[r * kVectors + v] = bias;
  }
  const float* rows[kRows];
  OARLOCK_UNROLL
  for (int r = 0; r < kRows; ++r) rows[r] = gemm.rows[first_row + r];

  for (int64_t k : gemm.runs) {
    const int64_t end = k + gemm.run_length;
    do {  // Unrolled, this loop spills a register and loses 7%.
      __builtin_prefetch(reinterpret_cast<const void*>(fetch), 0, 2);  // NOLINT(*-int-to-ptr)
      fetch += kPrefetchStep;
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

  const int64_t stride = gemm.out_stride;
  const int64_t offset = first_row * stride + column;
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
  const float* weights = gemm.packed + column * depth;

  // First comes what lies after these weights: the next panel, or the next layer's first.
  const auto own = reinterpret_cast<uintptr_t>(weights);
  const uintptr_t size = depth * kVectors * kLanes * sizeof(float);
  const uintptr_t fetched = depth * kPrefetchStep;
  PrefetchRange next_panel{own + size, own + 2 * size};
  PrefetchRange* source = &next_panel;
  std::span<PrefetchRange> others = gemm.prefetch;

  const int64_t count = std::ssize(gemm.rows);
  int64_t row = 0;
  for (; count >= kRows && count - row > kRows / 2; row += kRows) {
    for (; source->next >= source->end && !others.empty(); others = others.subspan(1)) {
      source = others.data();
    }
    const uintptr_t fetch = source->next < source->end ? source->next : own;
    if (fetch != own) source->next += fetched;
    // The last tile moves back to fit, and computes some rows again.
    Tile<kRows, kVectors>(gemm, std::min(row, count - kRows), column, weights, fetch);
  }
  for (; count - row >= kRows / 2; row += kRows / 2) {
    Tile<kRows / 2, kVectors>(gemm, row, column, weights, own);
  }
  for (; row < count; ++row) Tile<1, kVectors>(gemm, row, column, weights, own);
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
  if (gemm.sink.post_ops.after_store.empty()) return;
  const int64_t width = gemm.last_column - gemm.first_column;
  if (width == gemm.out_stride) return ApplyAfterStore(gemm.sink, 0, width * std::ssize(gemm.rows));
  for (int64_t row = 0; row < std::ssize(gemm.rows); ++row) {
    ApplyAfterStore(gemm.sink, row * gemm.out_stride + gemm.first_column, width);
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
