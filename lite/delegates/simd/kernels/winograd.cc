#include "lite/delegates/simd/kernels/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/winograd.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

// Each transform is one-dimensional, and is applied down the columns and then along the rows.
HWY_INLINE void TransformTaps(const Vec (&g)[1], Vec (&out)[1]) { out[0] = g[0]; }
HWY_INLINE void Forward(const Vec (&d)[1], Vec (&out)[1]) { out[0] = d[0]; }
HWY_INLINE void Backward(const Vec (&p)[1], Vec (&out)[1]) { out[0] = p[0]; }

// Four points are 0, 1, -1 and infinity. Six are 0, infinity, and plus and minus these two, which
// round better than the usual 1 and 2.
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

// Eight points are 0, plus and minus each of these, and infinity. The three have the product 1.
constexpr float kPairs[] = {1, 0.5F, 2};
constexpr float SquareOfPair(int i) { return kPairs[i % 3] * kPairs[i % 3]; }

HWY_INLINE void TransformTaps(const Vec (&g)[5], Vec (&out)[8]) {
  out[0] = g[0];
  OARLOCK_UNROLL
  for (int i = 0; i < 3; ++i) {
    const float square = SquareOfPair(i);
    // One over the product of the point's distances to all the others.
    const float share =
        1 / (2 * square * (square - SquareOfPair(i + 1)) * (square - SquareOfPair(i + 2)));
    const Vec even = hn::MulAdd(hn::MulAdd(g[4], Splat(square), g[2]), Splat(square), g[0]);
    const Vec odd = hn::MulAdd(g[3], Splat(square), g[1]);
    out[2 * i + 1] = hn::Mul(hn::MulAdd(odd, Splat(kPairs[i]), even), Splat(share));
    out[2 * i + 2] = hn::Mul(hn::NegMulAdd(odd, Splat(kPairs[i]), even), Splat(share));
  }
  out[7] = g[4];
}

HWY_INLINE void Forward(const Vec (&d)[8], Vec (&out)[8]) {
  const Vec squares = Splat(SquareOfPair(0) + SquareOfPair(1) + SquareOfPair(2));
  out[0] = hn::MulAdd(squares, hn::Sub(d[4], d[2]), hn::Sub(d[0], d[6]));
  OARLOCK_UNROLL
  for (int i = 0; i < 3; ++i) {
    const Vec sum = Splat(SquareOfPair(i + 1) + SquareOfPair(i + 2));
    const Vec product = Splat(SquareOfPair(i + 1) * SquareOfPair(i + 2));
    const Vec even = hn::NegMulAdd(sum, d[4], hn::MulAdd(product, d[2], d[6]));
    const Vec odd = hn::NegMulAdd(sum, d[3], hn::MulAdd(product, d[1], d[5]));
    out[2 * i + 1] = hn::MulAdd(Splat(kPairs[i]), odd, even);
    out[2 * i + 2] = hn::NegMulAdd(Splat(kPairs[i]), odd, even);
  }
  out[7] = hn::MulAdd(squares, hn::Sub(d[3], d[5]), hn::Sub(d[7], d[1]));
}

HWY_INLINE void Backward(const Vec (&p)[8], Vec (&out)[4]) {
  const Vec sum = hn::Add(p[1], p[2]);
  const Vec difference = hn::Sub(p[1], p[2]);
  out[0] = hn::Add(p[0], sum);
  out[1] = difference;
  out[2] = sum;
  out[3] = hn::Add(p[7], difference);
  OARLOCK_UNROLL
  for (int i = 1; i < 3; ++i) {
    const Vec even = hn::Add(p[2 * i + 1], p[2 * i + 2]);
    const Vec odd = hn::Sub(p[2 * i + 1], p[2 * i + 2]);
    out[0] = hn::Add(out[0], even);
    out[1] = hn::MulAdd(Splat(kPairs[i]), odd, out[1]);
    out[2] = hn::MulAdd(Splat(SquareOfPair(i)), even, out[2]);
    out[3] = hn::MulAdd(Splat(kPairs[i] * SquareOfPair(i)), odd, out[3]);
  }
}

// With a stride of 2, the outer taps meet only even pixels, and are a window of two for the points
// 0, 1, -1, 1/2 and infinity. The middle tap meets the four odd pixels as they are.
HWY_INLINE void TransformTaps(const Vec (&g)[3], Vec (&out)[9]) {
  out[0] = hn::Add(g[0], g[0]);
  out[1] = hn::Add(g[0], g[2]);
  out[2] = hn::Mul(hn::Sub(g[2], g[0]), Splat(1.0F / 3));
  out[3] = hn::Mul(hn::MulAdd(g[2], Splat(0.5F), g[0]), Splat(-8.0F / 3));
  out[4] = g[2];
  out[5] = out[6] = out[7] = out[8] = g[1];
}

HWY_INLINE void Forward(const Vec (&d)[9], Vec (&out)[9]) {
  const Vec half = Splat(0.5F);
  const Vec odd = hn::Sub(d[6], d[2]);
  out[0] = hn::MulAdd(half, hn::Sub(d[0], d[4]), odd);
  out[1] = hn::MulAdd(half, hn::Sub(d[4], d[2]), d[6]);
  out[2] = hn::MulAdd(half, d[2], hn::NegMulAdd(Splat(1.5F), d[4], d[6]));
  out[3] = odd;
  out[4] = hn::NegMulAdd(half, odd, hn::Sub(d[8], d[4]));
  OARLOCK_UNROLL
  for (int i = 0; i < 4; ++i) out[5 + i] = d[2 * i + 1];
}

HWY_INLINE void Backward(const Vec (&p)[9], Vec (&out)[4]) {
  const Vec sum = hn::Add(p[1], p[2]);
  const Vec difference = hn::Sub(p[1], p[2]);
  out[0] = hn::Add(hn::Add(p[0], p[3]), hn::Add(sum, p[5]));
  out[1] = hn::MulAdd(Splat(0.5F), p[3], hn::Add(difference, p[6]));
  out[2] = hn::MulAdd(Splat(0.25F), p[3], hn::Add(sum, p[7]));
  out[3] = hn::MulAdd(Splat(0.125F), p[3], hn::Add(difference, hn::Add(p[4], p[8])));
}

template <size_t kRows, size_t kColumns>
HWY_INLINE void TakeColumn(const Vec (&matrix)[kRows][kColumns], size_t column, Vec (&out)[kRows]) {
  OARLOCK_UNROLL
  for (size_t row = 0; row < kRows; ++row) out[row] = matrix[row][column];
}

template <int kDown, int kAcross>
void Filter(const float* const* taps, int64_t count, float* points, int64_t point_stride) {
  constexpr int kHeight = WinogradTaps(kDown);
  constexpr int kWidth = WinogradTaps(kAcross);
  for (int64_t i = 0; i < count; i += kLanes) {
    Vec columns[kWidth][kDown];
    for (int x = 0; x < kWidth; ++x) {
      Vec column[kHeight];
      OARLOCK_UNROLL
      for (int y = 0; y < kHeight; ++y) column[y] = Get(taps[y * kWidth + x] + i);
      TransformTaps(column, columns[x]);
    }
    constexpr int kOwn = WinogradWeights(kAcross);
    for (int y = 0; y < WinogradWeights(kDown); ++y) {
      Vec row[kWidth];
      Vec out[kAcross];
      TakeColumn(columns, y, row);
      TransformTaps(row, out);
      OARLOCK_UNROLL
      for (int x = 0; x < kOwn; ++x) Put(out[x], points + (y * kOwn + x) * point_stride + i);
    }
  }
}

template <int kDown, int kAcross>
void Input(const WinogradTile& tile, const float* const* rows, const float* zeros, float* points,
           int64_t point_stride) {
  const int64_t channels = tile.channels;
  const float* pixels[kAcross][kDown];
  const bool is_inside = tile.x >= 0 && tile.x + (kAcross - 1) * tile.dilation < tile.width &&
                         std::find(rows, rows + kDown, nullptr) == rows + kDown;
  for (int64_t x = 0, at = tile.x; x < kAcross; ++x, at += tile.dilation) {
    const int64_t offset = at * tile.pixel_stride;
    if (is_inside) {
      OARLOCK_UNROLL
      for (int y = 0; y < kDown; ++y) pixels[x][y] = rows[y] + offset;
      continue;
    }
    for (int y = 0; y < kDown; ++y)
      pixels[x][y] = at >= 0 && at < tile.width && rows[y] != nullptr ? rows[y] + offset : zeros;
  }
  for (int64_t c = 0; c < channels; c += kLanes) {
    Vec columns[kAcross][kDown];
    OARLOCK_UNROLL
    for (int x = 0; x < kAcross; ++x) {
      Vec column[kDown];
      OARLOCK_UNROLL
      for (int y = 0; y < kDown; ++y) column[y] = InRegister(Get(pixels[x][y] + c));
      Forward(column, columns[x]);
    }
    float* to = points + c;
    OARLOCK_UNROLL
    for (int y = 0; y < kDown; ++y) {
      Vec row[kAcross];
      Vec out[kAcross];
      TakeColumn(columns, y, row);
      Forward(row, out);
      OARLOCK_UNROLL
      for (int x = 0; x < kAcross; ++x, to = Opaque(to + point_stride)) Put(out[x], to);
    }
  }
}

template <int kDown, int kAcross>
void Output(const WinogradTile& tile, const float* points, int64_t point_stride, const float* bias,
            const Sink& shared) {
  constexpr int kHeight = WinogradOutputs(kDown);
  constexpr int kWidth = WinogradOutputs(kAcross);
  const Sink sink = shared.At(tile.x * tile.pixel_stride);
  const int64_t pixel_stride = tile.pixel_stride * tile.dilation;
  const int64_t channels = tile.channels;
  const int64_t row_stride = tile.row_stride;
  const int64_t height = std::min<int64_t>(kHeight, tile.height);
  int64_t width = kWidth;
  while (tile.x + (width - 1) * tile.dilation >= tile.width) --width;
  for (int64_t c = 0; c < channels; c += kLanes) {
    Vec rows[kDown][kWidth];
    const float* from = points + c;
    OARLOCK_UNROLL
    for (int y = 0; y < kDown; ++y) {
      Vec row[kAcross];
      OARLOCK_UNROLL
      for (int x = 0; x < kAcross; ++x, from = Opaque(from + point_stride))
        row[x] = InRegister(Get(from));
      Backward(row, rows[y]);
    }
    Vec out[kHeight * kWidth];
    const Vec own_bias = InRegister(Get(bias + c));
    OARLOCK_UNROLL
    for (int x = 0; x < kWidth; ++x) {
      Vec column[kDown];
      Vec results[kHeight];
      TakeColumn(rows, x, column);
      Backward(column, results);
      OARLOCK_UNROLL
      for (int y = 0; y < kHeight; ++y) out[y * kWidth + x] = hn::Add(results[y], own_bias);
    }
    for (const PostOp& post_op : sink.post_ops.in_registers) {
      const float* row = sink.residual;
      const float* pixel = nullptr;
      ApplyInRegisters(post_op, out, [&](int64_t i) {
        if (i % kWidth > 0)
          return i % kWidth < width ? pixel = Opaque(pixel + pixel_stride) : pixel;
        if (i / kWidth < height) row = Opaque(row + (i == 0 ? c : row_stride));
        return pixel = row;
      });
    }
    const auto store = [&](int64_t down, int64_t across,
                           int64_t lanes) HWY_ATTR OARLOCK_INLINE_LAMBDA {
      float* row = sink.out + c;
      OARLOCK_UNROLL
      for (int y = 0; y < kHeight; ++y, row = Opaque(row + row_stride)) {
        float* pixel = row;
        OARLOCK_UNROLL
        for (int x = 0; x < kWidth; ++x, pixel = Opaque(pixel + pixel_stride)) {
          if (y < down && x < across) PutUpTo(out[y * kWidth + x], pixel, lanes);
        }
      }
    };
    if (HWY_LIKELY(height == kHeight && width == kWidth && channels - c >= kLanes)) {
      store(kHeight, kWidth, kLanes);
    } else {
      store(Opaque(height), Opaque(width), channels - c);
    }
  }
  for (int64_t y = 0; y < height; ++y)
    ApplyAfterStore(sink, y * row_stride, channels, width, pixel_stride);
}

struct Transforms {
  decltype(&Filter<1, 6>) filter;
  decltype(&Input<1, 6>) input;
  decltype(&Output<1, 6>) output;
};

template <int kDown, int kAcross>
constexpr Transforms kTransforms{Filter<kDown, kAcross>, Input<kDown, kAcross>,
                                 Output<kDown, kAcross>};

HWY_INLINE const Transforms& TransformsOf(WinogradForm form) {
  if (form.down == 1) return form.across == 6 ? kTransforms<1, 6> : kTransforms<1, 8>;
  if (form.across == 1) return form.down == 6 ? kTransforms<6, 1> : kTransforms<8, 1>;
  return form.down == 4   ? kTransforms<4, 4>
         : form.down == 6 ? kTransforms<6, 6>
         : form.down == 8 ? kTransforms<8, 8>
                          : kTransforms<9, 9>;
}

void TransformFilter(WinogradForm form, const float* const* taps, int64_t count, float* points,
                     int64_t point_stride) {
  TransformsOf(form).filter(taps, count, points, point_stride);
}

void TransformInput(const WinogradTile& tile, const float* const* rows, const float* zeros,
                    float* points, int64_t point_stride) {
  TransformsOf(tile.form).input(tile, rows, zeros, points, point_stride);
}

void TransformOutput(const WinogradTile& tile, const float* points, int64_t point_stride,
                     const float* bias, const Sink& sink) {
  TransformsOf(tile.form).output(tile, points, point_stride, bias, sink);
}

}  // namespace
}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::simd {

HWY_EXPORT(TransformFilter);
void WinogradFilter(WinogradForm form, const float* const* taps, int64_t count, float* points,
                    int64_t point_stride) {
  HWY_DYNAMIC_DISPATCH(TransformFilter)(form, taps, count, points, point_stride);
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
