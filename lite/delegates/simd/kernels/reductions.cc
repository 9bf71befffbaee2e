#include "lite/delegates/simd/kernels/reductions.h"

#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/reductions.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
// Long sums are formed in parts of this many terms, which keeps their rounding errors small.
constexpr int64_t kTermsInPart = 256;

template <Reduction kKind>
constexpr float kNeutral = kKind == Reduction::kSum   ? 0
                           : kKind == Reduction::kMax ? -kInfinity
                                                      : kInfinity;

template <Reduction kKind>
HWY_INLINE Vec Fold(Vec total, Vec value) {
  if constexpr (kKind == Reduction::kSum) return hn::Add(total, value);
  return kKind == Reduction::kMax ? Larger(total, value) : Smaller(total, value);
}

template <Reduction kKind>
HWY_INLINE float FoldLanes(Vec value) {
  if constexpr (kKind == Reduction::kSum) return hn::GetLane(hn::SumOfLanes(Tag(), value));
  if (!hn::AllFalse(Tag(), hn::IsNaN(value))) return std::numeric_limits<float>::quiet_NaN();
  return hn::GetLane(kKind == Reduction::kMax ? hn::MaxOfLanes(Tag(), value)
                                              : hn::MinOfLanes(Tag(), value));
}

// With `kSquares`, each element is first replaced by its squared distance from `mean`.
template <bool kSquares>
HWY_INLINE Vec Term(const float* from, Vec mean) {
  if constexpr (!kSquares) return Get(from);
  const Vec distance = hn::Sub(Get(from), mean);
  return hn::Mul(distance, distance);
}

template <Reduction kKind, bool kSquares = false>
HWY_INLINE float FoldRow(const float* in, int64_t length, float mean = 0) {
  const Vec neutral = Splat(kNeutral<kKind>);
  Vec total = neutral;
  int64_t i = 0;
  while (i + 4 * kLanes <= length) {
    Vec parts[4] = {neutral, neutral, neutral, neutral};
    for (int64_t n = 0; n < kTermsInPart && i + 4 * kLanes <= length; ++n, i += 4 * kLanes) {
      OARLOCK_UNROLL
      for (int v = 0; v < 4; ++v)
        parts[v] = Fold<kKind>(parts[v], Term<kSquares>(in + i + v * kLanes, Splat(mean)));
    }
    total = Fold<kKind>(
        total, Fold<kKind>(Fold<kKind>(parts[0], parts[1]), Fold<kKind>(parts[2], parts[3])));
  }
  for (; i < length; i += kLanes)
    total = Fold<kKind>(total, Keep(Term<kSquares>(in + i, Splat(mean)), length - i, neutral));
  return FoldLanes<kKind>(total);
}

template <Reduction kKind>
void FoldRows(const float* in, int64_t rows, int64_t length, float* out) {
  for (int64_t row = 0; row < rows; ++row) out[row] = FoldRow<kKind>(in + row * length, length);
}

// A few rows at a time, so that the matrix is read nearly in order.
template <Reduction kKind, bool kSquares = false>
void FoldColumns(const float* in, int64_t stride, int64_t rows, int64_t columns, const float* means,
                 float* out) {
  constexpr int64_t kRows = 16;
  for (int64_t first = 0; first < rows; first += kRows, in += kRows * stride) {
    const int64_t count = std::min(kRows, rows - first);
    for (int64_t x = 0; x < columns; x += kLanes) {
      const Vec mean = kSquares ? Get(means + x) : Splat(0);
      Vec part = Term<kSquares>(in + x, mean);
      for (int64_t row = 1; row < count; ++row)
        part = Fold<kKind>(part, Term<kSquares>(in + row * stride + x, mean));
      PutUpTo(first == 0 ? part : Fold<kKind>(Get(out + x), part), out + x, columns - x);
    }
  }
}

void Rows(Reduction kind, const float* in, int64_t rows, int64_t length, float* out) {
  using enum Reduction;
  (kind == kSum   ? FoldRows<kSum>
   : kind == kMax ? FoldRows<kMax>
                  : FoldRows<kMin>)(in, rows, length, out);
}

void Columns(Reduction kind, const float* in, int64_t stride, int64_t rows, int64_t columns,
             float* out) {
  using enum Reduction;
  static constexpr decltype(&FoldColumns<kSum>) kLoops[] = {FoldColumns<kSum>, FoldColumns<kMax>,
                                                            FoldColumns<kMin>};
  kLoops[static_cast<int>(kind)](in, stride, rows, columns, nullptr, out);
}

float RowSquares(const float* in, int64_t length, float mean) {
  return FoldRow<Reduction::kSum, true>(in, length, mean);
}

void ColumnSquares(const float* in, int64_t rows, int64_t columns, const float* means, float* out) {
  FoldColumns<Reduction::kSum, true>(in, columns, rows, columns, means, out);
}

int64_t FindLargest(const float* in, int64_t length) {
  if (std::isnan(in[0])) return 0;
  Vec largest = Splat(in[0]);
  for (int64_t i = 0; i < length; i += kLanes)
    largest = AtLeast(largest, Keep(Get(in + i), length - i, largest));
  largest = hn::MaxOfLanes(Tag(), largest);
  for (int64_t i = 0;; i += kLanes) {
    const auto found = hn::Eq(Get(in + i), largest);
    if (!hn::AllFalse(Tag(), found)) return i + hn::FindFirstTrue(Tag(), found);
  }
}

int64_t FindAbove(const float* in, int64_t length, float bound) {
  for (int64_t i = 0; i < length; i += kLanes) {
    const auto found = hn::Not(hn::Le(Get(in + i), Splat(bound)));
    if (!hn::AllFalse(Tag(), found))
      return std::min<int64_t>(i + hn::FindFirstTrue(Tag(), found), length);
  }
  return length;
}

}  // namespace
}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::simd {

HWY_EXPORT(Rows);
void ReduceRows(Reduction kind, const float* in, int64_t rows, int64_t length, float* out) {
  HWY_DYNAMIC_DISPATCH(Rows)(kind, in, rows, length, out);
}

HWY_EXPORT(Columns);
void ReduceColumns(Reduction kind, const float* in, int64_t stride, int64_t rows, int64_t columns,
                   float* out) {
  HWY_DYNAMIC_DISPATCH(Columns)(kind, in, stride, rows, columns, out);
}

HWY_EXPORT(RowSquares);
float SquaresOfRow(const float* in, int64_t length, float mean) {
  return HWY_DYNAMIC_DISPATCH(RowSquares)(in, length, mean);
}

HWY_EXPORT(ColumnSquares);
void SquaresOfColumns(const float* in, int64_t rows, int64_t columns, const float* means,
                      float* out) {
  HWY_DYNAMIC_DISPATCH(ColumnSquares)(in, rows, columns, means, out);
}

HWY_EXPORT(FindLargest);
int64_t FirstLargest(const float* in, int64_t length) {
  return HWY_DYNAMIC_DISPATCH(FindLargest)(in, length);
}

HWY_EXPORT(FindAbove);
int64_t FirstAbove(const float* in, int64_t length, float bound) {
  return HWY_DYNAMIC_DISPATCH(FindAbove)(in, length, bound);
}

}  // namespace oarlock::simd
#endif
