#include "lite/delegates/simd/kernels/planar_conv.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/planar_conv.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

constexpr int kPixels = kHas32Registers ? 16 : 12;
constexpr int kWidth = kPlanarWindowWidth;
template <int kStride>
constexpr int kColumns = (kPixels - 1) * kStride + kWidth;

// Adds one row of taps to kPixels neighbouring outputs, loading each input once.
template <int kStride>
HWY_INLINE void AddTaps(const float* in, const float* taps, Vec (&sums)[kPixels]) {
  const Vec w[kWidth] = {Get(taps), Get(taps + kLanes), Get(taps + 2 * kLanes)};
  // Half of the pixels apart, so that a sum need not wait for its last term.
  constexpr int kHalf = kPixels / 2;
  OARLOCK_UNROLL
  for (int i = 0; i < (kHalf - 1) * kStride + kWidth; ++i) {
    OARLOCK_UNROLL
    for (int first = 0; first < kPixels; first += kHalf) {
      Vec value = InRegister(Splat(in[first * kStride + i]));
#if HWY_ARCH_ARM_V7 && HWY_TARGET < HWY_EMU128 && OARLOCK_GNU_EXTENSIONS
      // Otherwise g++ loads all the inputs first, and spills them.
      asm volatile("" : "+w"(value.raw) : : "memory");
#endif
      OARLOCK_UNROLL
      for (int t = 0; t < kWidth; ++t) {
        const int p = (i - t) / kStride;
        if (i >= t && (i - t) % kStride == 0 && p < kHalf)
          sums[first + p] = hn::MulAdd(value, w[t], sums[first + p]);
      }
    }
  }
}

// Applies the post-ops to the vectors, which lie `stride` apart, and stores `floats` from `offset`
// on, at most `lanes` of each.
template <size_t kCount>
HWY_INLINE void Store(const Sink& sink, Vec (&sums)[kCount], int64_t offset, int64_t stride,
                      int64_t floats, int64_t lanes) {
  for (const PostOp& post_op : sink.post_ops.in_registers) {
    const float* next = Opaque(sink.residual);
    ApplyInRegisters(post_op, sums, [&](int64_t i) {
      if (i > 0 && i * stride < floats) next = Opaque(next + stride);
      return next + offset;
    });
  }
  float* out = Opaque(sink.out + offset);
  if (HWY_LIKELY(lanes >= kLanes && floats >= static_cast<int64_t>(kCount) * stride)) {
    OARLOCK_UNROLL
    for (size_t i = 0; i < kCount; ++i, out = Opaque(out + stride)) Put(sums[i], out);
    return;
  }
  OARLOCK_UNROLL
  for (size_t i = 0; i < kCount; ++i, out = Opaque(out + stride), floats -= stride) {
    if (floats > 0) PutUpTo(sums[i], out, std::min(lanes, floats));
  }
}

// `rows[i] + x` is under the block's first tap.
template <int kStride>
HWY_INLINE void Block(const PlanarRow& job, std::span<const float* const> rows, int64_t x,
                      int64_t first, int64_t pixels) {
  const float* weights = job.weights;
  for (int64_t c = 0; c < job.channels; c += kLanes) {
    Vec sums[kPixels];
    OARLOCK_UNROLL
    for (Vec& sum : sums) sum = Get(weights);
    weights += kLanes;
    for (const float* row : rows) {
      if (row != nullptr) AddTaps<kStride>(Opaque(row + x), weights, sums);
      weights += kWidth * kLanes;
    }
    Store(job.sink, sums, first * job.out_pixel_stride + c, job.out_pixel_stride,
          pixels * job.out_pixel_stride, job.channels - c);
  }
}

#if OARLOCK_HAS_PAIRS
template <int kStride>
HWY_INLINE void BlockOfPairs(const PlanarRow& job, std::span<const float* const> rows, int64_t x,
                             int64_t first, int64_t pixels) {
  constexpr __mmask16 kEvenLanes = 0x5555;
  Vec pairs[kPixels];
  OARLOCK_UNROLL
  for (Vec& pair : pairs) pair = Splat(0);
  const float* weights = job.weights + kLanes;
  for (const float* row : rows) {
    if (row != nullptr) {
      const float* start = Opaque(row + x);
      const Vec leading = Get(weights);
      const Vec last = Get(weights + kLanes);
      OARLOCK_UNROLL
      for (int p = 0; p < kPixels; ++p) {
        const float* in = start + p * kStride;
        const Vec sum = hn::MulAdd(SplatTerms<2>(in), leading, pairs[p]);
        pairs[p].raw =
            _mm512_mask3_fmadd_ps(SplatTerms<2>(in + 2).raw, last.raw, sum.raw, kEvenLanes);
      }
    }
    weights += kWidth * kLanes;
  }
  Vec sums[kPixels / 2];
  OARLOCK_UNROLL
  for (int i = 0; i < kPixels / 2; ++i)
    sums[i] = hn::Add(AddPairs(pairs[2 * i], pairs[2 * i + 1]), Get(job.weights));
  Store(job.sink, sums, first * job.channels, kLanes, pixels * job.channels, kLanes);
}
#endif

// The inputs of a block that reaches outside its rows, with zeros there.
template <int kStride>
struct Edge {
  static constexpr int64_t kSize = (kColumns<kStride> + kLanes) / kLanes * kLanes + kLanes;

  HWY_INLINE std::span<const float* const> Copy(const PlanarRow& job, int64_t x) {
    const int64_t begin = std::clamp<int64_t>(-x, 0, kColumns<kStride>);
    const int64_t end = std::clamp<int64_t>(job.in_width - x, begin, kColumns<kStride>);
    for (size_t i = 0; i < job.rows.size(); ++i) {
      rows[i] = job.rows[i] != nullptr ? floats[i] : nullptr;
      if (rows[i] == nullptr) continue;
      OARLOCK_UNROLL
      for (int64_t at = 0; at < kSize; at += kLanes) Put(Splat(0), floats[i] + at);
      for (int64_t at = begin; at < end; at += kLanes)
        Put(Keep(Get(job.rows[i] + x + at), end - at, Splat(0)), floats[i] + at);
    }
    return {rows, job.rows.size()};
  }

  HWY_ALIGN float floats[kMostPlanarRows][kSize];
  const float* rows[kMostPlanarRows];
};

template <int kStride>
HWY_NOINLINE void Row(const PlanarRow& shared) {
  const PlanarRow job = shared;  // The compiler cannot tell that stores leave `shared` alone.
  Edge<kStride> edge;
  for (int64_t first = job.first_column; first < job.end_column; first += kPixels) {
    const int64_t pixels = std::min<int64_t>(kPixels, job.end_column - first);
    int64_t x = first * kStride - job.pad;
    std::span<const float* const> rows = job.rows;
    if (x < 0 || x + kColumns<kStride> > job.in_width) {
      rows = edge.Copy(job, x);
      x = 0;
    }
#if OARLOCK_HAS_PAIRS
    if (PlanarHasPairs(job.channels, kLanes)) {
      BlockOfPairs<kStride>(job, rows, x, first, pixels);
      continue;
    }
#endif
    Block<kStride>(job, rows, x, first, pixels);
  }
}

void Planar(const PlanarRow& job) {
  (job.stride == 1 ? Row<1> : Row<2>)(job);
  ApplyAfterStore(job.sink, job.first_column * job.out_pixel_stride, job.channels,
                  job.end_column - job.first_column, job.out_pixel_stride);
}

}  // namespace
}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::simd {

HWY_EXPORT(Planar);
void RunPlanarRow(const PlanarRow& row) { HWY_DYNAMIC_DISPATCH(Planar)(row); }

}  // namespace oarlock::simd
#endif
