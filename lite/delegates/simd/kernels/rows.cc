#include "lite/delegates/simd/kernels/rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/rows.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

template <BinaryKind kKind>
HWY_INLINE Vec Combine(Vec x, Vec y, Vec tolerance) {
  if constexpr (kKind == BinaryKind::kAdd) return hn::Add(x, y);
  if constexpr (kKind == BinaryKind::kSub) return hn::Sub(x, y);
  if constexpr (kKind == BinaryKind::kMul) return hn::Mul(x, y);
  if constexpr (kKind == BinaryKind::kDiv) return Quotient(x, y);
  if constexpr (kKind == BinaryKind::kMax) return Larger(x, y);
  if constexpr (kKind == BinaryKind::kMin) return Smaller(x, y);
  if constexpr (kKind == BinaryKind::kLess) return hn::IfThenElseZero(hn::Lt(x, y), Splat(1));
  if constexpr (kKind == BinaryKind::kLessEqual) return hn::IfThenElseZero(hn::Le(x, y), Splat(1));
  if constexpr (kKind == BinaryKind::kEqual) {
    const auto close = hn::Lt(hn::Abs(hn::Sub(x, y)), tolerance);
    return hn::IfThenElseZero(hn::Or(hn::Eq(x, y), close), Splat(1));
  }
  return hn::IfThenElse(hn::Gt(x, Splat(0)), x, hn::Mul(x, y));
}

// The elements of an operand's current row from `i` on.
HWY_INLINE Vec At(const BinaryOperand& operand, int64_t i) {
  return operand.varies ? Get(operand.data + i) : Splat(*operand.data);
}

template <BinaryKind kKind>
void CombineRows(BinaryOperand x, BinaryOperand y, float* out, int64_t rows, int64_t length,
                 float tolerance) {
  const Vec within = Splat(tolerance);
  for (; rows > 0; --rows, x.data += x.row_stride, y.data += y.row_stride, out += length) {
    int64_t i = 0;
    if (x.varies && y.varies) {
      for (; i + kLanes <= length; i += kLanes) {
        Put(Combine<kKind>(Get(x.data + i), Get(y.data + i), within), out + i);
      }
    }
    for (; i < length; i += kLanes) {
      PutUpTo(Combine<kKind>(At(x, i), At(y, i), within), out + i, length - i);
    }
  }
}

void Binary(BinaryKind kind, const BinaryOperand& x, const BinaryOperand& y, float* out,
            int64_t rows, int64_t length, float tolerance) {
  using enum BinaryKind;
  static constexpr decltype(&CombineRows<kAdd>) kLoops[] = {
      CombineRows<kAdd>,       CombineRows<kSub>,  CombineRows<kMul>,   CombineRows<kDiv>,
      CombineRows<kMax>,       CombineRows<kMin>,  CombineRows<kPrelu>, CombineRows<kLess>,
      CombineRows<kLessEqual>, CombineRows<kEqual>};
  kLoops[static_cast<int>(kind)](x, y, out, rows, length, tolerance);
}

void Select(BinaryOperand condition, BinaryOperand x, BinaryOperand y, float* out, int64_t rows,
            int64_t length) {
  for (; rows > 0; --rows, out += length) {
    for (int64_t i = 0; i < length; i += kLanes) {
      PutUpTo(hn::IfThenElse(hn::Eq(At(condition, i), Splat(0)), At(y, i), At(x, i)), out + i,
              length - i);
    }
    for (BinaryOperand* operand : {&condition, &x, &y}) operand->data += operand->row_stride;
  }
}

void FromBools(const bool* in, float* out, int64_t count) {
  const hn::Rebind<uint8_t, Tag> bytes;
  const auto* flags = reinterpret_cast<const uint8_t*>(in);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const auto wide = hn::PromoteTo(hn::RebindToSigned<Tag>(), hn::LoadU(bytes, flags + i));
    Put(hn::Min(hn::ConvertTo(Tag(), wide), Splat(1)), out + i);
  }
  for (; i < count; ++i) out[i] = flags[i] != 0 ? 1 : 0;
}

void ToBools(const float* in, bool* out, int64_t count) {
  const hn::Rebind<uint8_t, Tag> bytes;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const auto wide = hn::ConvertTo(hn::RebindToSigned<Tag>(), Get(in + i));
    hn::StoreU(hn::DemoteTo(bytes, wide), bytes, reinterpret_cast<uint8_t*>(out + i));
  }
  for (; i < count; ++i) out[i] = in[i] != 0;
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
  for (; rows > 0; --rows, in += length, out += length) {
    const Vec largest = Largest(in, length);
    Vec sum = Splat(0);
    for (int64_t i = 0; i < length; i += kLanes) {
      const Vec power =
          Keep(Exp(hn::Sub(Get(in + i), largest), kSoftmaxFloor), length - i, Splat(0));
      sum = hn::Add(sum, power);
      PutUpTo(power, out + i, length - i);
    }
    const Vec factor = hn::Div(Splat(1), hn::SumOfLanes(Tag(), sum));
    for (int64_t i = 0; i < length; i += kLanes) {
      PutUpTo(hn::Mul(Get(out + i), factor), out + i, length - i);
    }
  }
}

void LayerNorm(const float* in, const float* scale, const float* bias, float epsilon, bool centres,
               float* out, int64_t rows, int64_t length) {
  const Vec share = Splat(1.0F / static_cast<float>(length));
  for (; rows > 0; --rows, in += length, out += length) {
    Vec sum = Splat(0);
    for (int64_t i = 0; centres && i < length; i += kLanes) {
      sum = hn::Add(sum, Keep(Get(in + i), length - i, Splat(0)));
    }
    const Vec mean = hn::Mul(hn::SumOfLanes(Tag(), sum), share);
    Vec squares = Splat(0);
    for (int64_t i = 0; i < length; i += kLanes) {
      const Vec deviation = Keep(hn::Sub(Get(in + i), mean), length - i, Splat(0));
      squares = hn::MulAdd(deviation, deviation, squares);
    }
    const Vec variance = hn::MulAdd(hn::SumOfLanes(Tag(), squares), share, Splat(epsilon));
    const Vec factor = Quotient(Splat(1), Root(variance));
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
                int64_t rows, int64_t length, float tolerance) {
  HWY_DYNAMIC_DISPATCH(Binary)(kind, x, y, out, rows, length, tolerance);
}

HWY_EXPORT(Select);
void SelectRows(const BinaryOperand& condition, const BinaryOperand& x, const BinaryOperand& y,
                float* out, int64_t rows, int64_t length) {
  HWY_DYNAMIC_DISPATCH(Select)(condition, x, y, out, rows, length);
}

HWY_EXPORT(FromBools);
void BoolsToFloats(const bool* in, float* out, int64_t count) {
  HWY_DYNAMIC_DISPATCH(FromBools)(in, out, count);
}

HWY_EXPORT(ToBools);
void FloatsToBools(const float* in, bool* out, int64_t count) {
  HWY_DYNAMIC_DISPATCH(ToBools)(in, out, count);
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
                   bool centres, float* out, int64_t rows, int64_t length) {
  HWY_DYNAMIC_DISPATCH(LayerNorm)(in, scale, bias, epsilon, centres, out, rows, length);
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
