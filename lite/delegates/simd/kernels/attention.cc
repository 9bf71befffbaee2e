#include "lite/delegates/simd/kernels/attention.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/attention.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

template <int kRows, int kVectors>
HWY_INLINE void Tile(const Matrix& left, int64_t first_row, const float* panel,
                     const float* factors, float* out) {
  out += first_row * kVectors * kLanes;
  Vec sums[kRows * kVectors];
  if (factors != nullptr) {
    OARLOCK_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i)
      sums[i] = hn::Mul(Get(out + i * kLanes), Get(factors + i % kVectors * kLanes));
  } else {
    OARLOCK_UNROLL
    for (Vec& sum : sums) sum = Splat(0);
  }
  const float* column = left.data + first_row * left.row_step;
  for (int64_t k = 0; k < left.columns;
       ++k, column += left.column_step, panel += kVectors * kLanes) {
    Vec lanes[kVectors];
    OARLOCK_UNROLL
    for (int v = 0; v < kVectors; ++v) lanes[v] = Get(panel + v * kLanes);
    OARLOCK_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Vec x = Splat(column[r * left.row_step]);
      OARLOCK_UNROLL
      for (int v = 0; v < kVectors; ++v)
        sums[r * kVectors + v] = hn::MulAdd(x, lanes[v], sums[r * kVectors + v]);
    }
  }
  OARLOCK_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) Put(sums[i], out + i * kLanes);
}

template <int kVectors>
HWY_NOINLINE void Tiles(const Matrix& shared, const float* panel, const float* factors,
                        float* out) {
  constexpr int kRows = kHas32Registers || kVectors == 1 ? 8 : 4;
  const Matrix left = shared;  // The compiler cannot tell that stores leave `shared` alone.
  int64_t row = 0;
  for (; row + kRows <= left.rows; row += kRows)
    Tile<kRows, kVectors>(left, row, panel, factors, out);
  for (; row + 3 <= left.rows; row += 3) Tile<3, kVectors>(left, row, panel, factors, out);
  for (; row < left.rows; ++row) Tile<1, kVectors>(left, row, panel, factors, out);
}

void Multiply(const Matrix& left, const float* panel, int64_t width, const float* factors,
              float* out) {
  (width == 3 * kLanes   ? Tiles<3>
   : width == 2 * kLanes ? Tiles<2>
                         : Tiles<1>)(left, panel, factors, out);
}

template <ops::ScoreStep kStep>
void StepRows(float fill, ScoreOperand operand, float* scores, int64_t keys, int64_t width) {
  using enum ops::ScoreStep;
  for (int64_t key = 0; key < keys; ++key, scores += width) {
    const float* values =
        operand.data + (operand.offsets[key] - operand.first_offset) * operand.stride;
    for (int64_t i = 0; i < width; i += kLanes) {
      const Vec value = operand.varies ? Get(values + i) : Splat(*values);
      Vec score = Get(scores + i);
      if constexpr (kStep == kAdd) score = hn::Add(score, value);
      if constexpr (kStep == kMultiply) score = hn::Mul(score, value);
      if constexpr (kStep == kDivide) score = Quotient(score, value);
      if constexpr (kStep == kKeep)
        score = hn::IfThenElse(hn::Eq(value, Splat(0)), Splat(fill), score);
      if constexpr (kStep == kHide)
        score = hn::IfThenElse(hn::Eq(value, Splat(0)), score, Splat(fill));
      Put(score, scores + i);
    }
  }
}

void Step(ops::ScoreStep step, float fill, const ScoreOperand& operand, float* scores, int64_t keys,
          int64_t width) {
  using enum ops::ScoreStep;
  static constexpr decltype(&StepRows<kAdd>) kLoops[] = {
      StepRows<kAdd>, StepRows<kMultiply>, StepRows<kDivide>, StepRows<kKeep>, StepRows<kHide>};
  kLoops[static_cast<int>(step)](fill, operand, scores, keys, width);
}

template <int kVectors>
void UpdateLanes(const RunningSoftmax& state, float* scores, int64_t keys) {
  constexpr int64_t kWidth = kVectors * kLanes;
  Vec largest[kVectors];
  Vec sums[kVectors];
  OARLOCK_UNROLL
  for (int v = 0; v < kVectors; ++v) largest[v] = Get(state.largest + v * kLanes);
  for (int64_t key = 0; key < keys; ++key) {
    OARLOCK_UNROLL
    for (int v = 0; v < kVectors; ++v)
      largest[v] = AtLeast(largest[v], Get(scores + key * kWidth + v * kLanes));
  }
  OARLOCK_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const Vec before = Get(state.largest + v * kLanes);
    Put(largest[v], state.largest + v * kLanes);
    // While every key so far is hidden, the difference of two infinities must not be formed.
    largest[v] = AtLeast(largest[v], Splat(std::numeric_limits<float>::lowest()));
    const Vec factor = Exp(hn::Sub(before, largest[v]), kSoftmaxFloor);
    Put(factor, state.factors + v * kLanes);
    sums[v] = hn::Mul(Get(state.sums + v * kLanes), factor);
  }
  for (int64_t key = 0; key < keys; ++key, scores += kWidth) {
    Vec powers[kVectors];
    OARLOCK_UNROLL
    for (int v = 0; v < kVectors; ++v)
      powers[v] = Exp(hn::Sub(Get(scores + v * kLanes), largest[v]), kSoftmaxFloor);
    OARLOCK_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      Put(powers[v], scores + v * kLanes);
      sums[v] = hn::Add(sums[v], powers[v]);
    }
  }
  OARLOCK_UNROLL
  for (int v = 0; v < kVectors; ++v) Put(sums[v], state.sums + v * kLanes);
}

void Update(const RunningSoftmax& state, float* scores, int64_t keys, int64_t width) {
  (width == 3 * kLanes   ? UpdateLanes<3>
   : width == 2 * kLanes ? UpdateLanes<2>
                         : UpdateLanes<1>)(state, scores, keys);
}

}  // namespace
}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::simd {

HWY_EXPORT(Multiply);
void MultiplyPanel(const Matrix& left, const float* panel, int64_t width, const float* factors,
                   float* out) {
  HWY_DYNAMIC_DISPATCH(Multiply)(left, panel, width, factors, out);
}

HWY_EXPORT(Step);
void ApplyScoreStep(ops::ScoreStep step, float fill, const ScoreOperand& operand, float* scores,
                    int64_t keys, int64_t width) {
  HWY_DYNAMIC_DISPATCH(Step)(step, fill, operand, scores, keys, width);
}

HWY_EXPORT(Update);
void UpdateSoftmax(const RunningSoftmax& state, float* scores, int64_t keys, int64_t width) {
  HWY_DYNAMIC_DISPATCH(Update)(state, scores, keys, width);
}

}  // namespace oarlock::simd
#endif
