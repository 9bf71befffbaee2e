#include "lite/delegates/simd/vector/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/vector/winograd.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/vector/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

// Each transform is one-dimensional, and is applied down the columns and then along the rows.
// The points are 0, 1, -1 and infinity, and for m = 4 also 2 and -2.
HWY_INLINE void Spread(const Vec (&g)[3], Vec (&out)[4]) {
  const Vec ends = hn::Add(g[0], g[2]);
  out[0] = g[0];
  out[1] = hn::Mul(hn::Add(ends, g[1]), Splat(0.5F));
  out[2] = hn::Mul(hn::Sub(ends, g[1]), Splat(0.5F));
  out[3] = g[2];
}

HWY_INLINE void Spread(const Vec (&g)[3], Vec (&out)[6]) {
  const Vec ends = hn::Add(g[0], g[2]);
  const Vec even = hn::MulAdd(g[0], Splat(1.0F / 24), hn::Mul(g[2], Splat(1.0F / 6)));
  out[0] = hn::Mul(g[0], Splat(0.25F));
  out[1] = hn::Mul(hn::Add(ends, g[1]), Splat(-1.0F / 6));
  out[2] = hn::Mul(hn::Sub(ends, g[1]), Splat(-1.0F / 6));
  out[3] = hn::MulAdd(g[1], Splat(1.0F / 12), even);
  out[4] = hn::NegMulAdd(g[1], Splat(1.0F / 12), even);
  out[5] = g[2];
}

HWY_INLINE void Forward(const Vec (&d)[4], Vec (&out)[4]) {
  out[0] = hn::Sub(d[0], d[2]);
  out[1] = hn::Add(d[1], d[2]);
  out[2] = hn::Sub(d[2], d[1]);
  out[3] = hn::Sub(d[3], d[1]);
}

HWY_INLINE void Forward(const Vec (&d)[6], Vec (&out)[6]) {
  const Vec four = Splat(4);
  const Vec even1 = hn::NegMulAdd(four, d[2], d[4]);
  const Vec odd1 = hn::NegMulAdd(four, d[1], d[3]);
  const Vec even2 = hn::Sub(d[4], d[2]);
  const Vec odd2 = hn::Sub(d[3], d[1]);
  out[0] = hn::MulAdd(four, hn::Sub(d[0], d[2]), even2);
  out[1] = hn::Add(even1, odd1);
  out[2] = hn::Sub(even1, odd1);
  out[3] = hn::MulAdd(Splat(2), odd2, even2);
  out[4] = hn::NegMulAdd(Splat(2), odd2, even2);
  out[5] = hn::NegMulAdd(four, odd2, hn::Sub(d[5], d[3]));
}

HWY_INLINE void Backward(const Vec (&p)[4], Vec (&out)[2]) {
  out[0] = hn::Add(hn::Add(p[0], p[1]), p[2]);
  out[1] = hn::Add(hn::Sub(p[1], p[2]), p[3]);
}

HWY_INLINE void Backward(const Vec (&p)[6], Vec (&out)[4]) {
  const Vec sum1 = hn::Add(p[1], p[2]);
  const Vec difference1 = hn::Sub(p[1], p[2]);
  const Vec sum2 = hn::Add(p[3], p[4]);
  const Vec difference2 = hn::Sub(p[3], p[4]);
  out[0] = hn::Add(hn::Add(p[0], sum1), sum2);
  out[1] = hn::MulAdd(Splat(2), difference2, difference1);
  out[2] = hn::MulAdd(Splat(4), sum2, sum1);
  out[3] = hn::MulAdd(Splat(8), difference2, hn::Add(difference1, p[5]));
}

template <size_t kRows, size_t kColumns>
HWY_INLINE void TakeColumn(const Vec (&matrix)[kRows][kColumns], size_t column, Vec (&out)[kRows]) {
  OARLOCK_UNROLL
  for (size_t row = 0; row < kRows; ++row) out[row] = matrix[row][column];
}

template <int kSide>
void Filter(const float* taps, int64_t count, float* points, int64_t point_stride) {
  for (int64_t i = 0; i < count; i += kLanes) {
    Vec columns[3][kSide];
    for (int x = 0; x < 3; ++x) {
      const float* top = taps + x * count + i;
      const Vec column[3] = {Get(top), Get(top + 3 * count), Get(top + 6 * count)};
      Spread(column, columns[x]);
    }
    for (int y = 0; y < kSide; ++y) {
      Vec row[3];
      Vec out[kSide];
      TakeColumn(columns, y, row);
      Spread(row, out);
      OARLOCK_UNROLL
      for (int x = 0; x < kSide; ++x) Put(out[x], points + (y * kSide + x) * point_stride + i);
    }
  }
}

template <int kSide>
void Input(const WinogradTile& tile, const float* const* rows, const float* zeros, float* points,
           int64_t point_stride) {
  const int64_t channels = tile.channels;
  const float* pixels[kSide][kSide];
  for (int y = 0; y < kSide; ++y) {
    OARLOCK_UNROLL
    for (int x = 0; x < kSide; ++x) {
      const bool inside = rows[y] != nullptr && tile.x + x >= 0 && tile.x + x < tile.width;
      pixels[x][y] = inside ? rows[y] + (tile.x + x) * tile.pixel_stride : zeros;
    }
  }
  for (int64_t c = 0; c < channels; c += kLanes) {
    Vec columns[kSide][kSide];
    for (int x = 0; x < kSide; ++x) {
      Vec column[kSide];
      OARLOCK_UNROLL
      for (int y = 0; y < kSide; ++y) column[y] = Get(pixels[x][y] + c);
      Forward(column, columns[x]);
    }
    float* to = points + c;
    for (int y = 0; y < kSide; ++y) {
      Vec row[kSide];
      Vec out[kSide];
      TakeColumn(columns, y, row);
      Forward(row, out);
      OARLOCK_UNROLL
      for (int x = 0; x < kSide; ++x, to += point_stride) Put(out[x], to);
    }
  }
}

template <int kSide>
void Output(const WinogradTile& tile, const float* points, int64_t point_stride, const float* bias,
            const Sink& shared) {
  constexpr int kOut = kSide - 2;
  const Sink sink = shared.At(tile.x * tile.pixel_stride);
  const int64_t pixel_stride = tile.pixel_stride;
  const int64_t channels = tile.channels;
  const int64_t row_stride = tile.width * pixel_stride;
  const int64_t height = std::min<int64_t>(kOut, tile.height);
  const int64_t width = std::min<int64_t>(kOut, tile.width - tile.x);
  for (int64_t c = 0; c < channels; c += kLanes) {
    Vec columns[kSide][kOut];
    for (int x = 0; x < kSide; ++x) {
      Vec column[kSide];
      OARLOCK_UNROLL
      for (int y = 0; y < kSide; ++y) column[y] = Get(points + (y * kSide + x) * point_stride + c);
      Backward(column, columns[x]);
    }
    for (int64_t y = 0; y < height; ++y) {
      Vec row[kSide];
      Vec out[kOut];
      TakeColumn(columns, y, row);
      row[1] = hn::Add(row[1], Get(bias + c));  // The point 1 counts once in every output.
      Backward(row, out);
      const int64_t offset = y * row_stride + c;
      for (const Map& map : sink.epilogue.light) {
        ApplyLight(map, out, [&](int64_t x) {
          return sink.residual + offset + std::min(x, width - 1) * pixel_stride;
        });
      }
      OARLOCK_UNROLL
      for (int x = 0; x < kOut; ++x) {
        if (x < width) PutUpTo(out[x], sink.out + offset + x * pixel_stride, channels - c);
      }
    }
  }
  if (sink.epilogue.rest.empty()) return;
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x)
      ApplyRest(sink, y * row_stride + x * pixel_stride, channels);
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
