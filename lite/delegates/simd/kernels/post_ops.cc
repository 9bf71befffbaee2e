#include "lite/delegates/simd/kernels/post_ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/post_ops.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

// The normal distribution's share below x. It comes from erfc by Abramowitz and Stegun's formula
// 7.1.26, which is within 1.5e-7.
HWY_INLINE Vec NormalCdf(Vec x) {
  const Vec u = hn::Mul(hn::Abs(x), Splat(0.70710678F));
  const Vec t = hn::Div(Splat(1), hn::MulAdd(u, Splat(0.3275911F), Splat(1)));
  Vec series = Splat(1.061405429F / 2);
  OARLOCK_UNROLL
  for (const float term : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F}) {
    series = hn::MulAdd(series, t, Splat(term / 2));
  }
  const Vec beyond = hn::Mul(hn::Mul(series, t), Exp(hn::Neg(hn::Mul(u, u))));
  return hn::IfThenElse(hn::Lt(x, Splat(0)), beyond, hn::Sub(Splat(1), beyond));
}

template <PostOp::Kind kKind>
HWY_INLINE Vec Transcendental(Vec x, Vec a) {
  if constexpr (kKind == PostOp::kSigmoid) {
    return Sigmoid(x);
  } else if constexpr (kKind == PostOp::kSwish) {
    return hn::Div(x, hn::Add(Splat(1), Exp(hn::Mul(x, hn::Neg(a)))));
  } else if constexpr (kKind == PostOp::kTanh) {
    return Tanh(x);
  } else if constexpr (kKind == PostOp::kGelu) {
    return hn::Mul(x, NormalCdf(x));
  } else if constexpr (kKind == PostOp::kGeluTanh) {
    // (1 + tanh(u)) / 2 is sigmoid(2u), with u = sqrt(2 / pi) * (x + 0.044715 x^3).
    const Vec slope = hn::MulAdd(hn::Mul(x, x), Splat(0.07135481627F), Splat(1.5957691216F));
    return hn::Mul(x, Sigmoid(hn::Mul(x, slope)));
  } else {
    // tanh(log(1 + e)) is n / (n + 2) with n = e (e + 2), and is 1 in float from x = 20 on.
    const Vec e = Exp(hn::Min(Splat(20), x));
    const Vec n = hn::Mul(e, hn::Add(e, Splat(2)));
    return hn::Mul(x, hn::Div(n, hn::Add(n, Splat(2))));
  }
}

template <PostOp::Kind kKind>
void TranscendentalPass(float a, const float* in, float* out, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    PutUpTo(Transcendental<kKind>(Get(in + i), Splat(a)), out + i, count - i);
  }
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
                  float* out, int64_t count) {
  int64_t at = 0;
  for (; at + 8 * kLanes <= count; at += 8 * kLanes)
    RegisterStep<8>(post_ops, in, residual, out, at, count);
  for (; at < count; at += kLanes) RegisterStep<1>(post_ops, in, residual, out, at, count);
}

void ApplyAll(std::span<const PostOp> post_ops, const float* in, const float* residual, float* out,
              int64_t count) {
  static constexpr decltype(&TranscendentalPass<PostOp::kTanh>) kTranscendentalPasses[] = {
      TranscendentalPass<PostOp::kSigmoid>,  TranscendentalPass<PostOp::kSwish>,
      TranscendentalPass<PostOp::kTanh>,     TranscendentalPass<PostOp::kGelu>,
      TranscendentalPass<PostOp::kGeluTanh>, TranscendentalPass<PostOp::kMish>};
  do {
    size_t leading = 0;
    while (leading < post_ops.size() && post_ops[leading].RunsInRegisters()) ++leading;
    if (leading > 0 || post_ops.empty()) {
      RegisterPass(post_ops.first(leading), in, residual, out, count);
      post_ops = post_ops.subspan(leading);
    } else {
      kTranscendentalPasses[post_ops[0].kind - PostOp::kSigmoid](post_ops[0].a, in, out, count);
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
                  float* out, int64_t count) {
  HWY_DYNAMIC_DISPATCH(ApplyAll)(post_ops, in, residual, out, count);
}

}  // namespace oarlock::simd
#endif
