#include "lite/delegates/simd/kernels/rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/rows.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

template <BinaryKind kKind>
HWY_INLINE Vec Combine(Vec x, Vec y) {
  if constexpr (kKind == BinaryKind::kAdd) return hn::Add(x, y);
  if constexpr (kKind == BinaryKind::kSub) return hn::Sub(x, y);
  if constexpr (kKind == BinaryKind::kMul) return hn::Mul(x, y);
  if constexpr (kKind == BinaryKind::kDiv) return hn::Div(x, y);
  // A NaN in either operand is the result.
  if constexpr (kKind == BinaryKind::kMax) return hn::IfThenElse(hn::IsNaN(y), y, AtLeast(x, y));
  if constexpr (kKind == BinaryKind::kMin) return hn::IfThenElse(hn::IsNaN(y), y, AtMost(x, y));
  return hn::IfThenElse(hn::Gt(x, Splat(0)), x, hn::Mul(x, y));
}

template <BinaryKind kKind>
void CombineRows(BinaryOperand x, BinaryOperand y, float* out, int64_t rows, int64_t length) {
  for (; rows > 0; --rows, x.data += x.row_stride, y.data += y.row_stride, out += length) {
    int64_t i = 0;
    if (x.varies && y.varies) {
      for (; i + kLanes <= length; i += kLanes) {
        Put(Combine<kKind>(Get(x.data + i), Get(y.data + i)), out + i);
      }
    }
    for (; i < length; i += kLanes) {
      const Vec left = x.varies ? Get(x.data + i) : Splat(*x.data);
      const Vec right = y.varies ? Get(y.data + i) : Splat(*y.data);
      PutUpTo(Combine<kKind>(left, right), out + i, length - i);
    }
  }
}

void Binary(BinaryKind kind, const BinaryOperand& x, const BinaryOperand& y, float* out,
            int64_t rows, int64_t length) {
  using enum BinaryKind;
  static constexpr decltype(&CombineRows<kAdd>) kLoops[] = {
      CombineRows<kAdd>, CombineRows<kSub>, CombineRows<kMul>,  CombineRows<kDiv>,
      CombineRows<kMax>, CombineRows<kMin>, CombineRows<kPrelu>};
  kLoops[static_cast<int>(kind)](x, y, out, rows, length);
}

// `value`, with `filler` in the lanes from `count` on.
HWY_INLINE Vec Keep(Vec value, int64_t count, Vec filler) {
  if (HWY_LIKELY(count >= kLanes)) return value;
  return hn::IfThenElse(hn::FirstN(Tag(), count), value, filler);
}

// In every lane.
HWY_INLINE Vec Largest(const float* row, int64_t length) {
  Vec largest = Splat(row[0]);
  for (int64_t i = 0; i < length; i += kLanes) {
    largest = hn::Max(Keep(Get(row + i), length - i, Splat(row[0])), largest);
  }
  return hn::MaxOfLanes(Tag(), largest);
}

void ArgMax(const float* in, int64_t stride, int64_t rows, float* out, int64_t columns) {
  const hn::RebindToSigned<Tag> ints;
  for (int64_t x = 0; x < columns; x += kLanes) {
    Vec largest = Get(in + x);
    Vec found = Splat(0);  // Its bits are an int32.
    for (int64_t y = 1; y < rows; ++y) {
      const Vec value = Get(in + y * stride + x);
      const auto larger = hn::Gt(value, largest);
      largest = hn::IfThenElse(larger, value, largest);
      found =
          hn::IfThenElse(larger, hn::BitCast(Tag(), hn::Set(ints, static_cast<int32_t>(y))), found);
    }
    PutUpTo(found, out + x, columns - x);
  }
}

void Softmax(const float* in, float* out, int64_t rows, int64_t length) {
  // Paddle raises what lies further below the maximum to this, so a logarithm after it is finite.
  constexpr float kFloor = -64;
  for (; rows > 0; --rows, in += length, out += length) {
    const Vec largest = Largest(in, length);
    Vec sum = Splat(0);
    for (int64_t i = 0; i < length; i += kLanes) {
      const Vec power = Keep(Exp(hn::Sub(Get(in + i), largest), kFloor), length - i, Splat(0));
      sum = hn::Add(sum, power);
      PutUpTo(power, out + i, length - i);
    }
    const Vec factor = hn::Div(Splat(1), hn::SumOfLanes(Tag(), sum));
    for (int64_t i = 0; i < length; i += kLanes) {
      PutUpTo(hn::Mul(Get(out + i), factor), out + i, length - i);
    }
  }
}

void LayerNorm(const float* in, const float* scale, const float* bias, float epsilon, float* out,
               int64_t rows, int64_t length) {
  const Vec share = Splat(1.0F / static_cast<float>(length));
  for (; rows > 0; --rows, in += length, out += length) {
    Vec sum = Splat(0);
    for (int64_t i = 0; i < length; i += kLanes) {
      sum = hn::Add(sum, Keep(Get(in + i), length - i, Splat(0)));
    }
    const Vec mean = hn::Mul(hn::SumOfLanes(Tag(), sum), share);
    Vec squares = Splat(0);
    for (int64_t i = 0; i < length; i += kLanes) {
      const Vec deviation = Keep(hn::Sub(Get(in + i), mean), length - i, Splat(0));
      squares = hn::MulAdd(deviation, deviation, squares);
    }
    const Vec variance = hn::MulAdd(hn::SumOfLanes(Tag(), squares), share, Splat(epsilon));
    const Vec factor = hn::Div(Splat(1), hn::Sqrt(variance));
    for (int64_t i = 0; i < length; i += kLanes) {
      Vec value = hn::Mul(hn::Sub(Get(in + i), mean), factor);
      if (scale != nullptr) value = hn::Mul(value, Get(scale + i));
      if (bias != nullptr) value = hn::Add(value, Get(bias + i));
      PutUpTo(value, out + i, length - i);
    }
  }
}

void Lstm(const float* gates, float* cell, float* hidden, int64_t size) {
  for (int64_t i = 0; i < size; i += kLanes) {
    const Vec admitted = hn::Mul(Sigmoid(Get(gates + i)), Tanh(Get(gates + 2 * size + i)));
    const Vec state = hn::MulAdd(Sigmoid(Get(gates + size + i)), Get(cell + i), admitted);
    PutUpTo(state, cell + i, size - i);
    PutUpTo(hn::Mul(Sigmoid(Get(gates + 3 * size + i)), Tanh(state)), hidden + i, size - i);
  }
}

void Gru(const float* from_input, const float* from_hidden, float* hidden, int64_t size) {
  for (int64_t i = 0; i < size; i += kLanes) {
    const Vec reset = Sigmoid(hn::Add(Get(from_input + i), Get(from_hidden + i)));
    const Vec update = Sigmoid(hn::Add(Get(from_input + size + i), Get(from_hidden + size + i)));
    const Vec candidate =
        Tanh(hn::MulAdd(reset, Get(from_hidden + 2 * size + i), Get(from_input + 2 * size + i)));
    PutUpTo(hn::MulAdd(update, hn::Sub(Get(hidden + i), candidate), candidate), hidden + i,
            size - i);
  }
}

}  // namespace
}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::simd {

HWY_EXPORT(Binary);
void BinaryRows(BinaryKind kind, const BinaryOperand& x, const BinaryOperand& y, float* out,
                int64_t rows, int64_t length) {
  HWY_DYNAMIC_DISPATCH(Binary)(kind, x, y, out, rows, length);
}

HWY_EXPORT(Softmax);
void SoftmaxRows(const float* in, float* out, int64_t rows, int64_t length) {
  HWY_DYNAMIC_DISPATCH(Softmax)(in, out, rows, length);
}

HWY_EXPORT(ArgMax);
void ArgMaxColumns(const float* in, int64_t stride, int64_t rows, float* out, int64_t columns) {
  HWY_DYNAMIC_DISPATCH(ArgMax)(in, stride, rows, out, columns);
}

HWY_EXPORT(LayerNorm);
void LayerNormRows(const float* in, const float* scale, const float* bias, float epsilon,
                   float* out, int64_t rows, int64_t length) {
  HWY_DYNAMIC_DISPATCH(LayerNorm)(in, scale, bias, epsilon, out, rows, length);
}

HWY_EXPORT(Lstm);
void LstmCell(const float* gates, float* cell, float* hidden, int64_t size) {
  HWY_DYNAMIC_DISPATCH(Lstm)(gates, cell, hidden, size);
}

HWY_EXPORT(Gru);
void GruCell(const float* from_input, const float* from_hidden, float* hidden, int64_t size) {
  HWY_DYNAMIC_DISPATCH(Gru)(from_input, from_hidden, hidden, size);
}

}  // namespace oarlock::simd
#endif
