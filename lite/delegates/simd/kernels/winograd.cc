#include "lite/delegates/simd/kernels/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/winograd.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

// Each transform is one-dimensional, and is applied down the columns and then along the rows.
// For m = 2 the points are 0, 1, -1 and infinity. For m = 4 they are 0, infinity, and plus and
// minus these two, which round better than the usual 1 and 2.
constexpr float kNear = 0.70710678F;
constexpr float kFar = 1.41421356F;

HWY_INLINE void TransformTaps(const Vec (&g)[3], Vec (&out)[4]) {
  const Vec ends = hn::Add(g[0], g[2]);
  out[0] = g[0];
  out[1] = hn::Mul(hn::Add(ends, g[1]), Splat(0.5F));
  out[2] = hn::Mul(hn::Sub(ends, g[1]), Splat(0.5F));
  out[3] = g[2];
}

HWY_INLINE void TransformTaps(const Vec (&g)[3], Vec (&out)[6]) {
  const Vec near = hn::MulAdd(g[0], Splat(-2.0F / 3), hn::Mul(g[2], Splat(-1.0F / 3)));
  const Vec far = hn::MulAdd(g[0], Splat(1.0F / 6), hn::Mul(g[2], Splat(1.0F / 3)));
  out[0] = g[0];
  out[1] = hn::NegMulAdd(g[1], Splat(kFar / 3), near);
  out[2] = hn::MulAdd(g[1], Splat(kFar / 3), near);
  out[3] = hn::MulAdd(g[1], Splat(kFar / 6), far);
  out[4] = hn::NegMulAdd(g[1], Splat(kFar / 6), far);
  out[5] = g[2];
}

HWY_INLINE void Forward(const Vec (&d)[4], Vec (&out)[4]) {
  out[0] = hn::Sub(d[0], d[2]);
  out[1] = hn::Add(d[1], d[2]);
  out[2] = hn::Sub(d[2], d[1]);
  out[3] = hn::Sub(d[3], d[1]);
}

HWY_INLINE void Forward(const Vec (&d)[6], Vec (&out)[6]) {
  const Vec near_even = hn::NegMulAdd(Splat(2), d[2], d[4]);
  const Vec near_odd = hn::NegMulAdd(Splat(2), d[1], d[3]);
  const Vec far_even = hn::NegMulAdd(Splat(0.5F), d[2], d[4]);
  const Vec far_odd = hn::NegMulAdd(Splat(0.5F), d[1], d[3]);
  out[0] = hn::NegMulAdd(Splat(2.5F), d[2], hn::Add(d[0], d[4]));
  out[1] = hn::MulAdd(Splat(kNear), near_odd, near_even);
  out[2] = hn::NegMulAdd(Splat(kNear), near_odd, near_even);
  out[3] = hn::MulAdd(Splat(kFar), far_odd, far_even);
  out[4] = hn::NegMulAdd(Splat(kFar), far_odd, far_even);
  out[5] = hn::NegMulAdd(Splat(2.5F), d[3], hn::Add(d[1], d[5]));
}

HWY_INLINE void Backward(const Vec (&p)[4], Vec (&out)[2]) {
  out[0] = hn::Add(hn::Add(p[0], p[1]), p[2]);
  out[1] = hn::Add(hn::Sub(p[1], p[2]), p[3]);
}

HWY_INLINE void Backward(const Vec (&p)[6], Vec (&out)[4]) {
  const Vec near_sum = hn::Add(p[1], p[2]);
  const Vec near_difference = hn::Sub(p[1], p[2]);
  const Vec far_sum = hn::Add(p[3], p[4]);
  const Vec far_difference = hn::Sub(p[3], p[4]);
  out[0] = hn::Add(hn::Add(p[0], near_sum), far_sum);
  out[1] = hn::MulAdd(Splat(kFar), far_difference, hn::Mul(Splat(kNear), near_difference));
  out[2] = hn::MulAdd(Splat(0.5F), near_sum, hn::Add(far_sum, far_sum));
  out[3] = hn::MulAdd(Splat(2 * kFar), far_difference,
                      hn::MulAdd(Splat(kNear / 2), near_difference, p[5]));
}

template <size_t kRows, size_t kColumns>
HWY_INLINE void TakeColumn(const Vec (&matrix)[kRows][kColumns], size_t column, Vec (&out)[kRows]) {
  OARLOCK_UNROLL
  for (size_t row = 0; row < kRows; ++row) out[row] = matrix[row][column];
}

template <int kInputTile>
void Filter(const float* taps, int64_t count, float* points, int64_t point_stride) {
  for (int64_t i = 0; i < count; i += kLanes) {
    Vec columns[3][kInputTile];
    for (int x = 0; x < 3; ++x) {
      const float* top = taps + x * count + i;
      const Vec column[3] = {Get(top), Get(top + 3 * count), Get(top + 6 * count)};
      TransformTaps(column, columns[x]);
    }
    for (int y = 0; y < kInputTile; ++y) {
      Vec row[3];
      Vec out[kInputTile];
      TakeColumn(columns, y, row);
      TransformTaps(row, out);
      OARLOCK_UNROLL
      for (int x = 0; x < kInputTile; ++x)
        Put(out[x], points + (y * kInputTile + x) * point_stride + i);
    }
  }
}

template <int kInputTile>
void Input(const WinogradTile& tile, const float* const* rows, const float* zeros, float* points,
           int64_t point_stride) {
  const int64_t channels = tile.channels;
  const float* pixels[kInputTile][kInputTile];
  for (int y = 0; y < kInputTile; ++y) {
    OARLOCK_UNROLL
    for (int x = 0; x < kInputTile; ++x) {
      const bool inside = rows[y] != nullptr && tile.x + x >= 0 && tile.x + x < tile.width;
      pixels[x][y] = inside ? rows[y] + (tile.x + x) * tile.pixel_stride : zeros;
    }
  }
  for (int64_t c = 0; c < channels; c += kLanes) {
    Vec columns[kInputTile][kInputTile];
    for (int x = 0; x < kInputTile; ++x) {
      Vec column[kInputTile];
      OARLOCK_UNROLL
      for (int y = 0; y < kInputTile; ++y) column[y] = Get(pixels[x][y] + c);
      Forward(column, columns[x]);
    }
    float* to = points + c;
    for (int y = 0; y < kInputTile; ++y) {
      Vec row[kInputTile];
      Vec out[kInputTile];
      TakeColumn(columns, y, row);
      Forward(row, out);
      OARLOCK_UNROLL
      for (int x = 0; x < kInputTile; ++x, to += point_stride) Put(out[x], to);
    }
  }
}

template <int kInputTile>
void Output(const WinogradTile& tile, const float* points, int64_t point_stride, const float* bias,
            const Sink& shared) {
  constexpr int kOutputTile = kInputTile - 2;
  const Sink sink = shared.At(tile.x * tile.pixel_stride);
  const int64_t pixel_stride = tile.pixel_stride;
  const int64_t channels = tile.channels;
  const int64_t row_stride = tile.width * pixel_stride;
  const int64_t height = std::min<int64_t>(kOutputTile, tile.height);
  const int64_t width = std::min<int64_t>(kOutputTile, tile.width - tile.x);
  for (int64_t c = 0; c < channels; c += kLanes) {
    Vec columns[kInputTile][kOutputTile];
    for (int x = 0; x < kInputTile; ++x) {
      Vec column[kInputTile];
      OARLOCK_UNROLL
      for (int y = 0; y < kInputTile; ++y)
        column[y] = Get(points + (y * kInputTile + x) * point_stride + c);
      Backward(column, columns[x]);
    }
    for (int64_t y = 0; y < height; ++y) {
      Vec row[kInputTile];
      Vec out[kOutputTile];
      TakeColumn(columns, y, row);
      Backward(row, out);
      OARLOCK_UNROLL
      for (Vec& value : out) value = hn::Add(value, Get(bias + c));
      const int64_t offset = y * row_stride + c;
      for (const PostOp& post_op : sink.post_ops.in_registers) {
        ApplyInRegisters(post_op, out, [&](int64_t x) {
          return sink.residual + offset + std::min(x, width - 1) * pixel_stride;
        });
      }
      OARLOCK_UNROLL
      for (int x = 0; x < kOutputTile; ++x) {
        if (x < width) PutUpTo(out[x], sink.out + offset + x * pixel_stride, channels - c);
      }
    }
  }
  if (sink.post_ops.after_store.empty()) return;
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x)
      ApplyAfterStore(sink, y * row_stride + x * pixel_stride, channels);
  }
}

void TransformFilter(int m, const float* taps, int64_t count, float* points, int64_t point_stride) {
  (m == 4 ? Filter<6> : Filter<4>)(taps, count, points, point_stride);
}

void TransformInput(const WinogradTile& tile, const float* const* rows, const float* zeros,
                    float* points, int64_t point_stride) {
  (tile.m == 4 ? Input<6> : Input<4>)(tile, rows, zeros, points, point_stride);
}

void TransformOutput(const WinogradTile& tile, const float* points, int64_t point_stride,
                     const float* bias, const Sink& sink) {
  (tile.m == 4 ? Output<6> : Output<4>)(tile, points, point_stride, bias, sink);
}

}  // namespace
}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::simd {

HWY_EXPORT(TransformFilter);
void WinogradFilter(int m, const float* taps, int64_t count, float* points, int64_t point_stride) {
  HWY_DYNAMIC_DISPATCH(TransformFilter)(m, taps, count, points, point_stride);
}

HWY_EXPORT(TransformInput);
void WinogradInput(const WinogradTile& tile, const float* const* rows, const float* zeros,
                   float* points, int64_t point_stride) {
  HWY_DYNAMIC_DISPATCH(TransformInput)(tile, rows, zeros, points, point_stride);
}

HWY_EXPORT(TransformOutput);
void WinogradOutput(const WinogradTile& tile, const float* points, int64_t point_stride,
                    const float* bias, const Sink& sink) {
  HWY_DYNAMIC_DISPATCH(TransformOutput)(tile, points, point_stride, bias, sink);
}

}  // namespace oarlock::simd
#endif
