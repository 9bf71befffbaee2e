#include "lite/delegates/simd/kernels/depthwise.h"

#include "lite/delegates/simd/cache_budgets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/depthwise.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

constexpr int kPixels = 8;
template <int kWidth, int kStride>
constexpr int kColumns = (kPixels - 1) * kStride + kWidth;

// Adds one row of taps to kPixels neighbouring outputs, loading each input once. `in` is the row's
// start and `x` the column under the first tap. Only an edge block may reach outside the row,
// and `inside` then has a bit for each of its columns that does not.
template <int kWidth, int kStride, bool kEdge>
HWY_INLINE void AddTaps(const DepthwiseRow& job, const float* in, int64_t x, uint32_t inside,
                        const float* taps, Vec (&sums)[kPixels]) {
  if constexpr (kWidth == 0) {
    for (int64_t t = 0; t < job.kernel_width; ++t) {
      const Vec w = Get(taps + t * kLanes);
      OARLOCK_UNROLL
      for (int p = 0; p < kPixels; ++p) {
        const int64_t column = x + p * job.stride + t * job.dilation;
        if (kEdge && (column < 0 || column >= job.in_width)) continue;
        sums[p] = hn::MulAdd(Get(in + column * job.in_pixel_stride), w, sums[p]);
      }
    }
  } else {
    Vec w[kWidth];
    OARLOCK_UNROLL
    for (int t = 0; t < kWidth; ++t) w[t] = Get(taps + t * kLanes);
    in += x * job.in_pixel_stride;
    OARLOCK_UNROLL
    for (int i = 0; i < kColumns<kWidth, kStride>; ++i, in = Opaque(in + job.in_pixel_stride)) {
      if (kEdge && (inside >> i & 1) == 0) continue;
      const Vec value = InRegister(Get(in));
      OARLOCK_UNROLL
      for (int t = 0; t < kWidth; ++t) {
        const int p = (i - t) / kStride;
        if (i >= t && (i - t) % kStride == 0 && p < kPixels)
          sums[p] = hn::MulAdd(value, w[t], sums[p]);
      }
    }
  }
}

template <int kWidth, int kStride, bool kEdge>
HWY_INLINE void Block(const DepthwiseRow& job, int64_t first) {
  const int64_t pixels = kEdge ? std::min<int64_t>(kPixels, job.end_column - first) : kPixels;
  const int64_t x = first * job.stride - job.pad;
  const int64_t row_taps = (kWidth > 0 ? kWidth : job.kernel_width) * kLanes;
  const float* weights = job.weights;
  const auto columns_before = [x](int64_t column) {
    return (uint32_t{1} << std::clamp<int64_t>(column - x, 0, kColumns<kWidth, kStride>)) - 1;
  };
  uint32_t inside = kEdge ? columns_before(job.in_width) & ~columns_before(0) : 0;
  constexpr int64_t kNewColumns = kStride == 2 ? 2 * kPixels : kPixels;
  const int64_t ahead = (x + kPixels * job.stride + job.kernel_width - 1) * job.in_pixel_stride;
  for (int64_t c = 0; c < job.channels; c += kLanes) {
    Vec sums[kPixels];
    OARLOCK_UNROLL
    for (Vec& sum : sums) sum = Get(weights);
    const float* taps = weights + kLanes + job.first_tap_row * row_taps;
    for (int64_t left = std::ssize(job.rows); const float* row : job.rows) {
      if (left-- <= job.distant_rows) {
        // Over all the channels, this walks in order through the columns that come next.
        const float* next = Opaque(row + ahead + c * kNewColumns);
        OARLOCK_UNROLL
        for (int64_t i = 0; i < kNewColumns * kLanes; i += kCacheLine)
          OARLOCK_PREFETCH_TO_L2(next + i);
      }
      if (kEdge) inside = Opaque(inside);
      AddTaps<kWidth, kStride, kEdge>(job, row + c, x, inside, taps, sums);
      taps += row_taps;
    }
    weights += kLanes + job.kernel_height * row_taps;

    const int64_t offset = first * job.out_pixel_stride + c;
    for (const PostOp& post_op : job.sink.post_ops.in_registers) {
      const float* next = Opaque(job.sink.residual);
      ApplyInRegisters(post_op, sums, [&](int64_t p) {
        if (p > 0 && p < pixels) next = Opaque(next + job.out_pixel_stride);
        return next + offset;
      });
    }
    const auto store = [&](int64_t lanes) HWY_ATTR OARLOCK_INLINE_LAMBDA {
      float* out = Opaque(job.sink.out + offset);
      OARLOCK_UNROLL
      for (int p = 0; p < kPixels; ++p, out = Opaque(out + job.out_pixel_stride)) {
        if (p >= pixels) break;
        PutUpTo(sums[p], out, lanes);
      }
    };
    HWY_LIKELY(job.channels - c >= kLanes) ? store(kLanes) : store(job.channels - c);
  }
}

// A kWidth of 0 stands for any window.
template <int kWidth, int kStride>
HWY_NOINLINE void Row(const DepthwiseRow& shared) {
  const DepthwiseRow job = shared;  // The compiler cannot tell that stores leave `shared` alone.
  const int64_t reach = (kPixels - 1) * job.stride + (job.kernel_width - 1) * job.dilation;
  for (int64_t first = job.first_column; first < job.end_column; first += kPixels) {
    const int64_t x = first * job.stride - job.pad;
    if (x >= 0 && x + reach < job.in_width && first + kPixels <= job.end_column) {
      Block<kWidth, kStride, false>(job, first);
    } else {
      Block<kWidth, kStride, true>(job, first);
    }
  }
}

void Depthwise(const DepthwiseRow& job) {
  if (!HasUnrolledLoop(job.kernel_width, job.stride, job.dilation)) {
    Row<0, 0>(job);
  } else if (job.kernel_width == 3) {
    (job.stride == 1 ? Row<3, 1> : Row<3, 2>)(job);
  } else if (job.kernel_width == 5) {
    (job.stride == 1 ? Row<5, 1> : Row<5, 2>)(job);
  } else {
    (job.kernel_width == 7 ? Row<7, 1> : Row<9, 1>)(job);
  }
  ApplyAfterStore(job.sink, job.first_column * job.out_pixel_stride, job.channels,
                  job.end_column - job.first_column, job.out_pixel_stride);
}

}  // namespace
}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::simd {

HWY_EXPORT(Depthwise);
void RunDepthwiseRow(const DepthwiseRow& row) { HWY_DYNAMIC_DISPATCH(Depthwise)(row); }

}  // namespace oarlock::simd
#endif
