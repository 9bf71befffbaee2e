#include "lite/delegates/simd/kernels/thin_products.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/thin_products.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

// Several rows at once, so that their sums do not wait for each other.
template <int kRows>
HWY_INLINE void DotRows(const float* rows, int64_t step, int64_t length, const float* vector,
                        float* out) {
  Vec sums[kRows];
  OARLOCK_UNROLL
  for (Vec& sum : sums) sum = Splat(0);
  int64_t i = 0;
  for (; i + kLanes <= length; i += kLanes) {
    const Vec factors = Get(vector + i);
    OARLOCK_UNROLL
    for (int r = 0; r < kRows; ++r)
      sums[r] = hn::MulAdd(Get(rows + r * step + i), factors, sums[r]);
  }
  if (i < length) {
    const Vec factors = Keep(Get(vector + i), length - i, Splat(0));
    OARLOCK_UNROLL
    for (int r = 0; r < kRows; ++r) {
      sums[r] = hn::MulAdd(Keep(Get(rows + r * step + i), length - i, Splat(0)), factors, sums[r]);
    }
  }
  OARLOCK_UNROLL
  for (int r = 0; r < kRows; ++r) out[r] = hn::GetLane(hn::SumOfLanes(Tag(), sums[r]));
}

// Adds up the columns, for `count` of their elements.
template <int kVectors>
HWY_INLINE void MixColumns(const float* columns, int64_t step, int64_t length, const float* vector,
                           float* out, int64_t count) {
  Vec sums[kVectors];
  OARLOCK_UNROLL
  for (Vec& sum : sums) sum = Splat(0);
  for (int64_t i = 0; i < length; ++i, columns += step) {
    const Vec factor = Splat(vector[i]);
    OARLOCK_UNROLL
    for (int v = 0; v < kVectors; ++v)
      sums[v] = hn::MulAdd(Get(columns + v * kLanes), factor, sums[v]);
  }
  OARLOCK_UNROLL
  for (int v = 0; v < kVectors; ++v) PutUpTo(sums[v], out + v * kLanes, count - v * kLanes);
}

void TimesVector(const Matrix& matrix, const float* vector, float* out) {
  const auto [data, rows, columns, row_step, column_step] = matrix;
  int64_t row = 0;
  if (column_step == 1) {
    for (; row + 4 <= rows; row += 4)
      DotRows<4>(data + row * row_step, row_step, columns, vector, out + row);
    for (; row < rows; ++row)
      DotRows<1>(data + row * row_step, row_step, columns, vector, out + row);
    return;
  }
  for (; rows - row > 7 * kLanes; row += 8 * kLanes) {
    MixColumns<8>(data + row, column_step, columns, vector, out + row, rows - row);
  }
  for (; rows - row > 3 * kLanes; row += 4 * kLanes) {
    MixColumns<4>(data + row, column_step, columns, vector, out + row, rows - row);
  }
  for (; rows - row > kLanes; row += 2 * kLanes) {
    MixColumns<2>(data + row, column_step, columns, vector, out + row, rows - row);
  }
  if (row < rows) MixColumns<1>(data + row, column_step, columns, vector, out + row, rows - row);
}

}  // namespace
}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::simd {

HWY_EXPORT(TimesVector);
void MatrixTimesVector(const Matrix& matrix, const float* vector, float* out) {
  HWY_DYNAMIC_DISPATCH(TimesVector)(matrix, vector, out);
}

}  // namespace oarlock::simd
#endif
