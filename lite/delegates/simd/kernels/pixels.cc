#include "lite/delegates/simd/kernels/pixels.h"

#include <bit>

#include "lite/delegates/simd/cache_budgets.h"
#include "lite/ops/layers/pool.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/pixels.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR
HWY_INLINE void Transpose4x4(const float* in, int64_t in_stride, float* out, int64_t out_stride) {
  const hn::FixedTag<float, 4> four;
  const auto row0 = hn::LoadU(four, in);
  const auto row1 = hn::LoadU(four, in + in_stride);
  const auto row2 = hn::LoadU(four, in + 2 * in_stride);
  const auto row3 = hn::LoadU(four, in + 3 * in_stride);
  const auto low01 = hn::InterleaveLower(four, row0, row1);
  const auto low23 = hn::InterleaveLower(four, row2, row3);
  const auto high01 = hn::InterleaveUpper(four, row0, row1);
  const auto high23 = hn::InterleaveUpper(four, row2, row3);
  hn::StoreU(hn::ConcatLowerLower(four, low23, low01), four, out);
  hn::StoreU(hn::ConcatUpperUpper(four, low23, low01), four, out + out_stride);
  hn::StoreU(hn::ConcatLowerLower(four, high23, high01), four, out + 2 * out_stride);
  hn::StoreU(hn::ConcatUpperUpper(four, high23, high01), four, out + 3 * out_stride);
}

// A square of whole vectors. Each round parts the even elements from the odd ones.
HWY_INLINE HWY_MAYBE_UNUSED void TransposeSquare(const float* in, int64_t in_stride, float* out,
                                                 int64_t out_stride) {
  Vec rows[kLanes];
  OARLOCK_UNROLL
  for (int64_t i = 0; i < kLanes; ++i) rows[i] = Get(in + i * in_stride);
  OARLOCK_UNROLL
  for (int round = 0; round < std::countr_zero(uint64_t{kLanes}); ++round) {
    Vec parted[kLanes];
    OARLOCK_UNROLL
    for (int64_t i = 0; i < kLanes / 2; ++i) {
      parted[i] = hn::ConcatEven(Tag(), rows[2 * i + 1], rows[2 * i]);
      parted[i + kLanes / 2] = hn::ConcatOdd(Tag(), rows[2 * i + 1], rows[2 * i]);
    }
    OARLOCK_UNROLL
    for (int64_t i = 0; i < kLanes; ++i) rows[i] = parted[i];
  }
  OARLOCK_UNROLL
  for (int64_t i = 0; i < kLanes; ++i) Put(rows[i], out + i * out_stride);
}

// The last squares move back to fit, and write some elements twice.
template <int64_t kSide>
HWY_INLINE void TransposeSquares(const float* in, int64_t in_stride, float* out, int64_t out_stride,
                                 int64_t rows, int64_t columns) {
  for (int64_t column = 0; column < columns; column += kSide) {
    const int64_t x = std::min(column, columns - kSide);
    for (int64_t row = 0; row < rows; row += kSide) {
      const int64_t y = std::min(row, rows - kSide);
      if constexpr (kSide == 4) {
        Transpose4x4(in + y * in_stride + x, in_stride, out + x * out_stride + y, out_stride);
      } else {
        TransposeSquare(in + y * in_stride + x, in_stride, out + x * out_stride + y, out_stride);
      }
    }
  }
}
#endif

void TransposeBlock(const float* in, int64_t in_stride, float* out, int64_t out_stride,
                    int64_t rows, int64_t columns) {
  int64_t column = 0;
#if HWY_TARGET != HWY_SCALAR
  if (rows == 3 && out_stride == 3) {  // A colour picture.
    for (; column + kLanes <= columns; column += kLanes) {
      hn::StoreInterleaved3(Get(in + column), Get(in + in_stride + column),
                            Get(in + 2 * in_stride + column), Tag(), out + column * 3);
    }
  } else if (rows == 2 && out_stride == 2) {
    for (; column + kLanes <= columns; column += kLanes) {
      hn::StoreInterleaved2(Get(in + column), Get(in + in_stride + column), Tag(),
                            out + column * 2);
    }
  } else if (columns == 3 && in_stride == 3) {
    int64_t row = 0;
    for (; row + kLanes <= rows; row += kLanes) {
      Vec planes[3];
      hn::LoadInterleaved3(Tag(), in + row * 3, planes[0], planes[1], planes[2]);
      for (int i = 0; i < 3; ++i) Put(planes[i], out + i * out_stride + row);
    }
    in += row * 3;
    out += row;
    rows -= row;
  } else if (kLanes == 16 && rows >= kLanes && columns >= kLanes) {
    // Narrower instruction sets need as many shuffles for a large square as for its small ones.
    return TransposeSquares<kLanes>(in, in_stride, out, out_stride, rows, columns);
  } else if (rows >= 4 && columns >= 4) {
    return TransposeSquares<4>(in, in_stride, out, out_stride, rows, columns);
  }
#endif
  for (int64_t y = 0; y < rows; ++y) {
    for (int64_t x = column; x < columns; ++x) out[x * out_stride + y] = in[y * in_stride + x];
  }
}

void TransposeMatrix(const float* in, int64_t in_stride, float* out, int64_t out_stride,
                     int64_t rows, int64_t columns) {
  for (int64_t x = 0; x < columns; x += kTransposeColumns) {
    for (int64_t y = 0; y < rows; y += kTransposeRows) {
      TransposeBlock(in + y * in_stride + x, in_stride, out + x * out_stride + y, out_stride,
                     std::min(kTransposeRows, rows - y), std::min(kTransposeColumns, columns - x));
    }
  }
}

// A kVectors of 0 stands for any length.
template <int kVectors>
HWY_INLINE void CopyOfLength(const float* in, const int64_t* sources, int64_t in_stride, float* out,
                             int64_t out_stride, int64_t count, int64_t length) {
  const int64_t last = (kVectors > 0 ? kVectors - 1 : (length - 1) / kLanes) * kLanes;
  for (int64_t run = 0; run < count; ++run, out += out_stride) {
    const float* from = in + (sources != nullptr ? sources[run] : run) * in_stride;
    for (int64_t i = 0; i < last; i += kLanes) Put(Get(from + i), out + i);
    PutUpTo(Get(from + last), out + last, length - last);
  }
}

void Copy(const float* in, const int64_t* sources, int64_t in_stride, float* out,
          int64_t out_stride, int64_t count, int64_t length) {
  if (length == 2 && sources == nullptr) {  // Spreading the blocks of a map with one channel.
    for (int64_t run = 0; run < count; ++run)
      std::memcpy(out + run * out_stride, in + run * in_stride, 2 * sizeof(float));
  } else if (length > 2 * kLanes) {
    CopyOfLength<0>(in, sources, in_stride, out, out_stride, count, length);
  } else if (length > kLanes) {
    CopyOfLength<2>(in, sources, in_stride, out, out_stride, count, length);
  } else if (length > 0) {
    CopyOfLength<1>(in, sources, in_stride, out, out_stride, count, length);
  }
}

void SumPicked(const PickedSum& shared, int64_t count, float* out) {
  const PickedSum sum = shared;
  for (int64_t x = 0; x < count; ++x, out += sum.channels) {
    const float* in = sum.in + x * sum.in_stride;
    const float* added = sum.added + sum.sources[x * sum.source_stride] * sum.channels;
    for (int64_t c = 0; c < sum.channels; c += kLanes)
      PutUpTo(hn::Add(Get(in + c), Get(added + c)), out + c, sum.channels - c);
  }
}

void SumTaps(const TapProducts& products, std::span<const int64_t> sources, float* scratch,
             const float* in, float* out) {
  const auto [rows, row_count, width, channels] = products;
  const int64_t length = 3 * channels;
  for (int64_t x = 0; x < width; ++x) {
    for (int64_t i = 0; i < length; i += kLanes) {
      const int64_t at = 3 * x * length + i;
      Vec sum = Get(rows[0] + at);
      if (row_count > 1) sum = hn::Add(sum, Get(rows[1] + at));
      if (row_count > 2) sum = hn::Add(sum, Get(rows[2] + at));
      PutUpTo(sum, scratch + x * length + i, length - i);
    }
  }
  const int64_t count = std::ssize(sources);
  for (int64_t x = 0; x < count; ++x, in += channels, out += channels) {
    const float* left = x > 0 ? scratch + sources[x - 1] * length : nullptr;
    const float* middle = scratch + sources[x] * length + channels;
    const float* right = x + 1 < count ? scratch + sources[x + 1] * length + 2 * channels : nullptr;
    for (int64_t c = 0; c < channels; c += kLanes) {
      Vec sum = hn::Add(Get(in + c), Get(middle + c));
      if (left != nullptr) sum = hn::Add(sum, Get(left + c));
      if (right != nullptr) sum = hn::Add(sum, Get(right + c));
      PutUpTo(sum, out + c, channels - c);
    }
  }
}

void Repeat(const float* in, int64_t in_channels, int64_t times, float* out, int64_t count) {
  const int64_t channels = in_channels * times;
  for (int64_t c = 0; c < channels; c += kLanes) {
    const float* from = in + c / times;
    HWY_ALIGN int32_t lanes[kLanes];
    for (int64_t i = 0; i < kLanes; ++i)
      lanes[i] = static_cast<int32_t>((c + i) / times - c / times);
    const auto order = hn::SetTableIndices(Tag(), lanes);
    for (int64_t i = 0; i < count; ++i) {
      PutUpTo(hn::TableLookupLanes(Get(from + i * in_channels), order), out + i * channels + c,
              channels - c);
    }
  }
}

void Sum(const float* pixels, int64_t count, int64_t stride, int64_t channels, float* sums) {
  for (; count >= 8; count -= 8, pixels += 8 * stride) {
    for (int64_t c = 0; c < channels; c += kLanes) {
      Vec pairs[4];
      OARLOCK_UNROLL
      for (int i = 0; i < 4; ++i) {
        pairs[i] = hn::Add(Get(pixels + i * stride + c), Get(pixels + (i + 4) * stride + c));
      }
      const Vec all = hn::Add(hn::Add(pairs[0], pairs[1]), hn::Add(pairs[2], pairs[3]));
      Put(hn::Add(Get(sums + c), all), sums + c);
    }
  }
  for (; count > 0; --count, pixels += stride) {
    for (int64_t c = 0; c < channels; c += kLanes) {
      Put(hn::Add(Get(sums + c), Get(pixels + c)), sums + c);
    }
  }
}

template <bool kIsMax, int kVectors>
HWY_INLINE void PoolChannels(const Image& image, int64_t first, int64_t channels,
                             const Window& rows, const Window& columns, float* out, int64_t count) {
  Vec results[kVectors];
  OARLOCK_UNROLL
  for (Vec& result : results) result = Splat(kIsMax ? ops::kMaxPoolStart : 0);
  for (int64_t y = rows.begin; y < rows.end; ++y) {
    const float* row = image.Row(y) + first;
    for (int64_t x = columns.begin; x < columns.end; ++x) {
      OARLOCK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vec value = Get(row + x * channels + v * kLanes);
        results[v] = kIsMax ? AtLeast(value, results[v]) : hn::Add(results[v], value);
      }
    }
  }
  OARLOCK_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const Vec result = kIsMax ? results[v] : hn::Mul(results[v], Splat(rows.share * columns.share));
    PutUpTo(result, out + v * kLanes, kVectors == 1 ? count : kLanes);
  }
}

template <bool kIsMax>
void PoolPixels(const Image& image, int64_t channels, Window rows, std::span<const Window> columns,
                float* out) {
  for (const Window column : columns) {
    int64_t c = 0;
    for (; c + 4 * kLanes <= channels; c += 4 * kLanes) {
      PoolChannels<kIsMax, 4>(image, c, channels, rows, column, out + c, channels - c);
    }
    for (; c < channels; c += kLanes) {
      PoolChannels<kIsMax, 1>(image, c, channels, rows, column, out + c, channels - c);
    }
    out += channels;
  }
}

void Pool(bool is_max, const Image& image, int64_t channels, const Window& rows,
          std::span<const Window> columns, float* out) {
  (is_max ? PoolPixels<true> : PoolPixels<false>)(image, channels, rows, columns, out);
}

HWY_INLINE void Mix(const float* first, const float* second, float weight, float* out,
                    int64_t length) {
  const Vec far = Splat(weight);
  const Vec near = Splat(1 - weight);
  for (int64_t i = 0; i < length; i += kLanes) {
    PutUpTo(hn::MulAdd(Get(second + i), far, hn::Mul(Get(first + i), near)), out + i, length - i);
  }
}

void MixRows(const float* first, const float* second, float weight, float* out, int64_t length) {
  Mix(first, second, weight, out, length);
}

void MixPixels(const float* row, int64_t channels, std::span<const ops::LinearSource> columns,
               float* out, int64_t out_stride) {
  const float* end = out + std::ssize(columns) * out_stride;
  const bool narrow = channels < kLanes && channels == out_stride;
  for (const ops::LinearSource& column : columns) {
    // A whole vector is faster to store, and the next pixels overwrite its excess.
    const int64_t length = narrow && end - out >= kLanes ? kLanes : channels;
    Mix(row + column.low * channels, row + column.high * channels, column.weight, out, length);
    out += out_stride;
  }
}

}  // namespace
}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::simd {

HWY_EXPORT(TransposeMatrix);
void Transpose(const float* in, int64_t in_stride, float* out, int64_t out_stride, int64_t rows,
               int64_t columns) {
  HWY_DYNAMIC_DISPATCH(TransposeMatrix)(in, in_stride, out, out_stride, rows, columns);
}

HWY_EXPORT(Copy);
void CopyRuns(const float* in, const int64_t* sources, int64_t in_stride, float* out,
              int64_t out_stride, int64_t count, int64_t length) {
  HWY_DYNAMIC_DISPATCH(Copy)(in, sources, in_stride, out, out_stride, count, length);
}

HWY_EXPORT(SumPicked);
void AddPicked(const PickedSum& sum, int64_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(SumPicked)(sum, count, out);
}

HWY_EXPORT(SumTaps);
void AddTapProducts(const TapProducts& products, std::span<const int64_t> sources, float* scratch,
                    const float* in, float* out) {
  HWY_DYNAMIC_DISPATCH(SumTaps)(products, sources, scratch, in, out);
}

HWY_EXPORT(Repeat);
void RepeatChannels(const float* in, int64_t in_channels, int64_t times, float* out,
                    int64_t count) {
  HWY_DYNAMIC_DISPATCH(Repeat)(in, in_channels, times, out, count);
}

HWY_EXPORT(Sum);
void AddPixels(const float* pixels, int64_t count, int64_t stride, int64_t channels, float* sums) {
  HWY_DYNAMIC_DISPATCH(Sum)(pixels, count, stride, channels, sums);
}

HWY_EXPORT(Pool);
void PoolRow(bool is_max, const Image& image, int64_t channels, const Window& rows,
             std::span<const Window> columns, float* out) {
  HWY_DYNAMIC_DISPATCH(Pool)(is_max, image, channels, rows, columns, out);
}

HWY_EXPORT(MixRows);
void BlendRows(const float* first, const float* second, float weight, float* out, int64_t length) {
  HWY_DYNAMIC_DISPATCH(MixRows)(first, second, weight, out, length);
}

HWY_EXPORT(MixPixels);
void BlendPixels(const float* row, int64_t channels, std::span<const ops::LinearSource> columns,
                 float* out, int64_t out_stride) {
  HWY_DYNAMIC_DISPATCH(MixPixels)(row, channels, columns, out, out_stride);
}

}  // namespace oarlock::simd
#endif
