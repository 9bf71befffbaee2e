#include "lite/delegates/simd/kernels/post_ops.h"

#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/post_ops.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

// The normal distribution's share above `x`, which is not negative, to within 1e-7. It is 2 to the
// power of a minimax polynomial.
HWY_INLINE Vec NormalTail(Vec x) {
  const Vec power =
      Polynomial(x, {-2.33494372e-06F, 3.37377507e-05F, -0.000161293513F, -0.000191704342F,
                     0.00712686621F, -0.0525336139F, -0.459198281F, -1.15110604F, -1});
  const Vec magic = Splat(12582912.0F + 127);  // As in Exp().
  const Vec shifted = hn::Add(power, magic);
  const Vec fraction =
      Polynomial(hn::Sub(power, hn::Sub(shifted, magic)),
                 {0.00132647425F, 0.009671518F, 0.0555073376F, 0.24022242F, 0.693146978F, 1});
  const auto whole = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToSigned<Tag>(), shifted));
  return hn::IfThenZeroElse(hn::Gt(x, Splat(6)), hn::Mul(fraction, hn::BitCast(Tag(), whole)));
}

HWY_INLINE Vec Erf(Vec x) {
  const Vec tail = NormalTail(hn::Mul(hn::Abs(x), Splat(std::numbers::sqrt2_v<float>)));
  const Vec far = hn::CopySign(hn::NegMulAdd(Splat(2), tail, Splat(1)), x);
  // That form cancels near zero, where the Taylor series is good.
  const Vec square = hn::Mul(x, x);
  const Vec near = Polynomial(
      square, {0.00522397763F, -0.0268661706F, 0.112837917F, -0.376126389F, 1.12837917F});
  return hn::IfThenElse(hn::Lt(square, Splat(0.16F)), hn::Mul(x, near), far);
}

// With x = m 2^e and m near 1, log(m) is 2 atanh((m - 1) / (m + 1)).
HWY_INLINE Vec Log(Vec x) {
  using Float = std::numeric_limits<float>;
  const hn::RebindToSigned<Tag> ints;
  const auto is_tiny = hn::Lt(x, Splat(Float::min()));
  const auto bits = hn::BitCast(ints, hn::IfThenElse(is_tiny, hn::Mul(x, Splat(0x1p24F)), x));
  const auto magnitude = hn::And(bits, hn::Set(ints, INT32_MAX));
  constexpr int32_t kRootOfHalf = 0x3f3504f3;
  const auto exponent = hn::ShiftRight<23>(hn::Sub(magnitude, hn::Set(ints, kRootOfHalf)));
  const Vec m = hn::BitCast(Tag(), hn::Sub(magnitude, hn::ShiftLeft<23>(exponent)));
  const Vec e = hn::Sub(hn::ConvertTo(Tag(), exponent), hn::IfThenElseZero(is_tiny, Splat(24)));
  const Vec s = hn::Div(hn::Sub(m, Splat(1)), hn::Add(m, Splat(1)));
  const Vec series = Polynomial(hn::Mul(s, s), {2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2});
  Vec log = hn::MulAdd(e, Splat(std::numbers::ln2_v<float>), hn::Mul(s, series));
  log = hn::IfThenElse(hn::Lt(x, Splat(Float::infinity())), log, x);
  log = hn::IfThenElse(hn::Lt(x, Splat(0)), Splat(Float::quiet_NaN()), log);
  return hn::IfThenElse(hn::Eq(x, Splat(0)), Splat(-Float::infinity()), log);
}

// Within 2e-7. An odd multiple of pi / 2 for the cosine, or an even one for the sine, is taken from
// x, which leaves a sine near 0 and a sign.
template <bool kCosine>
HWY_INLINE Vec Wave(Vec x) {
  const Vec turns =
      hn::Round(hn::MulAdd(x, Splat(std::numbers::inv_pi_v<float>), Splat(kCosine ? 0.5F : 0)));
  const Vec quarters = hn::MulSub(turns, Splat(2), Splat(kCosine ? 1 : 0));
  Vec rest = x;
  OARLOCK_UNROLL
  for (const float part : {0x1.92p0F, 0x1.fb4p-12F, 0x1.444p-24F, 0x1.68c234p-39F})
    rest = hn::NegMulAdd(quarters, Splat(part), rest);
  const Vec series = Polynomial(hn::Mul(rest, rest), {-1.0F / 39916800, 1.0F / 362880, -1.0F / 5040,
                                                      1.0F / 120, -1.0F / 6, 1});
  const auto sign = hn::ShiftLeft<31>(hn::ConvertTo(hn::RebindToSigned<Tag>(), turns));
  const Vec wave = hn::Xor(hn::Mul(rest, series), hn::BitCast(Tag(), sign));
  // Up to here, the products with the first three parts of pi / 2 are exact.
  const auto is_small = hn::Lt(hn::Abs(x), Splat(6000));
  if (HWY_LIKELY(hn::AllTrue(Tag(), is_small))) return wave;
  HWY_ALIGN float lanes[kLanes];
  Put(x, lanes);
  for (float& lane : lanes) lane = kCosine ? std::cos(lane) : std::sin(lane);
  return hn::IfThenElse(is_small, wave, Get(lanes));  // No lane's rounding depends on another.
}

template <PostOp::Kind kKind>
HWY_INLINE Vec Function(Vec x, Vec a) {
  if constexpr (kKind == PostOp::kSigmoid) {
    return Sigmoid(x);
  } else if constexpr (kKind == PostOp::kSwish) {
    return hn::Div(x, hn::Add(Splat(1), Exp(hn::Mul(x, hn::Neg(a)))));
  } else if constexpr (kKind == PostOp::kTanh) {
    return Tanh(x);
  } else if constexpr (kKind == PostOp::kGelu) {
    const Vec tail = NormalTail(hn::Abs(x));
    return hn::Mul(x, hn::IfThenElse(hn::Lt(x, Splat(0)), tail, hn::Sub(Splat(1), tail)));
  } else if constexpr (kKind == PostOp::kGeluTanh) {
    // (1 + tanh(u)) / 2 is sigmoid(2u), with u = sqrt(2 / pi) * (x + 0.044715 x^3).
    const Vec slope = hn::MulAdd(hn::Mul(x, x), Splat(0.07135481627F), Splat(1.5957691216F));
    return hn::Mul(x, Sigmoid(hn::Mul(x, slope)));
  } else if constexpr (kKind == PostOp::kMish) {
    // tanh(log(1 + e)) is n / (n + 2) with n = e (e + 2), and is 1 in float from x = 20 on.
    const Vec e = Exp(hn::Min(Splat(20), x));
    const Vec n = hn::Mul(e, hn::Add(e, Splat(2)));
    return hn::Mul(x, hn::Div(n, hn::Add(n, Splat(2))));
  } else if constexpr (kKind == PostOp::kExp) {
    const Vec root = Exp(hn::Mul(x, Splat(0.5F)));  // Its square reaches both ends of float.
    return hn::Mul(root, root);
  } else if constexpr (kKind == PostOp::kLog) {
    return Log(x);
  } else if constexpr (kKind == PostOp::kErf) {
    return Erf(x);
  } else if constexpr (kKind == PostOp::kSin || kKind == PostOp::kCos) {
    return Wave<kKind == PostOp::kCos>(x);
  } else if constexpr (kKind == PostOp::kSqrt) {
    return Root(x);
  } else if constexpr (kKind == PostOp::kRsqrt) {
    return Quotient(Splat(1), Root(x));
  } else if constexpr (kKind == PostOp::kReciprocal) {
    return Quotient(Splat(1), x);
  } else if constexpr (kKind == PostOp::kSquare) {
    return hn::Mul(x, x);
  } else if constexpr (kKind == PostOp::kCube) {
    return hn::Mul(hn::Mul(x, x), x);
  } else if constexpr (kKind == PostOp::kAbs) {
    return hn::Abs(x);
  } else {
    return hn::CopySign(kKind == PostOp::kFloor ? hn::Floor(x) : hn::Ceil(x), x);
  }
}

struct Rows {
  int64_t length;
  int64_t count;
  int64_t stride;
};

template <PostOp::Kind kKind>
void FunctionPass(float a, const float* in, float* out, Rows rows) {
  for (int64_t row = 0; row < rows.count; ++row, in += rows.stride, out += rows.stride) {
    int64_t i = 0;
    // These formulas are long chains, so a core needs several at once to stay busy.
    for (; kKind <= PostOp::kGeluTanh && i + 3 * kLanes <= rows.length; i += 3 * kLanes) {
      Vec values[3];
      OARLOCK_UNROLL
      for (int v = 0; v < 3; ++v) values[v] = Function<kKind>(Get(in + i + v * kLanes), Splat(a));
      OARLOCK_UNROLL
      for (int v = 0; v < 3; ++v) Put(values[v], out + i + v * kLanes);
    }
    for (; i < rows.length; i += kLanes) {
      PutUpTo(Function<kKind>(Get(in + i), Splat(a)), out + i, rows.length - i);
    }
  }
}

template <size_t... kIndex>
constexpr auto FunctionPasses(std::index_sequence<kIndex...> /*indices*/) {
  return std::array{FunctionPass<static_cast<PostOp::Kind>(PostOp::kSigmoid + kIndex)>...};
}

template <size_t kVectors>
HWY_INLINE void RegisterStep(std::span<const PostOp> post_ops, const float* in,
                             const float* residual, float* out, int64_t at, int64_t count) {
  Vec values[kVectors];
  OARLOCK_UNROLL
  for (size_t v = 0; v < kVectors; ++v) values[v] = Get(in + at + v * kLanes);
  for (const PostOp& post_op : post_ops) {
    ApplyInRegisters(post_op, values, [&](size_t v) { return residual + at + v * kLanes; });
  }
  OARLOCK_UNROLL
  for (size_t v = 0; v < kVectors; ++v) {
    PutUpTo(values[v], out + at + v * kLanes, kVectors == 1 ? count - at : kLanes);
  }
}

void RegisterPass(std::span<const PostOp> post_ops, const float* in, const float* residual,
                  float* out, Rows rows) {
  for (int64_t row = 0; row < rows.count; ++row) {
    int64_t at = row * rows.stride;
    const int64_t end = at + rows.length;
    for (; at + 8 * kLanes <= end; at += 8 * kLanes)
      RegisterStep<8>(post_ops, in, residual, out, at, end);
    for (; at < end; at += kLanes) RegisterStep<1>(post_ops, in, residual, out, at, end);
  }
}

void ApplyAll(std::span<const PostOp> post_ops, const float* in, const float* residual, float* out,
              int64_t length, int64_t count, int64_t stride) {
  static constexpr auto kFunctionPasses =
      FunctionPasses(std::make_index_sequence<PostOp::kCeil - PostOp::kSigmoid + 1>());
  const Rows rows = stride == length ? Rows{length * count, 1, 0} : Rows{length, count, stride};
  do {
    size_t leading = 0;
    while (leading < post_ops.size() && post_ops[leading].RunsInRegisters()) ++leading;
    if (leading > 0 || post_ops.empty()) {
      RegisterPass(post_ops.first(leading), in, residual, out, rows);
      post_ops = post_ops.subspan(leading);
    } else {
      kFunctionPasses[post_ops[0].kind - PostOp::kSigmoid](post_ops[0].a, in, out, rows);
      post_ops = post_ops.subspan(1);
    }
    in = out;
  } while (!post_ops.empty());
}

int LaneCount() { return kLanes; }

}  // namespace
}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::simd {

HWY_EXPORT(LaneCount);
int VectorLanes() { return HWY_DYNAMIC_DISPATCH(LaneCount)(); }

HWY_EXPORT(ApplyAll);
void ApplyPostOps(std::span<const PostOp> post_ops, const float* in, const float* residual,
                  float* out, int64_t length, int64_t rows, int64_t stride) {
  HWY_DYNAMIC_DISPATCH(ApplyAll)(post_ops, in, residual, out, length, rows, stride);
}

}  // namespace oarlock::simd
#endif
