// What the vector kernels share. Highway includes this file once for each instruction set.
//
// Kernels load whole vectors past the end of a row, which Buffer::kSlack allows, but never store
// there: another thread may own those elements.
#if defined(OARLOCK_SIMD_COMMON_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OARLOCK_SIMD_COMMON_INL_H
#undef OARLOCK_SIMD_COMMON_INL_H
#else
#define OARLOCK_SIMD_COMMON_INL_H
#endif

#include "model_parser/platform/neon_compare.h"
// That header must come first.
#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "lite/delegates/simd/kernels/post_ops.h"
#include "model_parser/platform/compiler.h"

#ifndef OARLOCK_UNROLL
// Loops over arrays of vectors must vanish for the arrays to live in registers.
#define OARLOCK_UNROLL OARLOCK_UNROLL_BY(32)
#endif

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
using Vec = hn::Vec<Tag>;
inline constexpr int64_t kLanes = hn::MaxLanes(Tag());
inline constexpr bool kHas32Registers = HWY_ARCH_ARM_A64 || kLanes == 16;

HWY_INLINE Vec Splat(float value) { return hn::Set(Tag(), value); }
#if HWY_IS_TSAN
// The lanes past a row's end are thrown away, so it is no fault if another thread is writing them.
// ThreadSanitizer is shown the first lane alone, which always counts.
__attribute__((no_sanitize("thread"), noinline)) inline void CopyUnseen(const volatile float* from,
                                                                        float* to) {
  for (int64_t i = 1; i < kLanes; ++i) to[i] = from[i];
}
HWY_INLINE Vec Get(const float* from) {
  HWY_ALIGN float lanes[kLanes] = {*from};
  CopyUnseen(from, lanes);
  return hn::Load(Tag(), lanes);
}
#else
HWY_INLINE Vec Get(const float* from) { return hn::LoadU(Tag(), from); }
#endif
HWY_INLINE void Put(Vec value, float* to) { hn::StoreU(value, Tag(), to); }

// Hides where a pointer or a number comes from. The compiler would otherwise compute each address
// of an unrolled loop ahead of the loops around it, and keep them all on the stack.
template <typename T>
HWY_INLINE T Opaque(T value) {
#if OARLOCK_GNU_EXTENSIONS
  asm volatile("" : "+r"(value));
#endif
  return value;
}

// For a load with several uses, which g++ would otherwise repeat as an operand of each.
HWY_INLINE Vec InRegister(Vec value) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && OARLOCK_GNU_EXTENSIONS
  asm("" : "+v"(value.raw));
#endif
  return value;
}

// Whether a vector is so wide that layers of 8, 24 or 40 channels are better off giving each
// channel a pair of lanes.
#undef OARLOCK_HAS_PAIRS
#define OARLOCK_HAS_PAIRS (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3)

// One float in every lane, or two in every pair of lanes.
template <int kTerms>
HWY_INLINE Vec SplatTerms(const float* terms) {
#if OARLOCK_HAS_PAIRS
  if constexpr (kTerms == 2) {
    double pair = 0;
    std::memcpy(&pair, terms, sizeof(pair));
    return hn::BitCast(Tag(), hn::Set(hn::ScalableTag<double>(), pair));
  }
#endif
  return Splat(*terms);
}

#if OARLOCK_HAS_PAIRS
// The sum of each pair of lanes, of `low` and then of `high`.
HWY_INLINE Vec AddPairs(Vec low, Vec high) {
  return hn::Add(hn::ConcatEven(Tag(), high, low), hn::ConcatOdd(Tag(), high, low));
}
#endif

// Stores fewer lanes than a vector has. Before AVX-512, masked stores are slow on AMD's cores, and
// elsewhere Highway emulates them by rewriting the neighbours.
HWY_INLINE void PutFew(Vec value, float* to, int64_t count) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  _mm512_mask_storeu_ps(to, _bzhi_u32(~0U, count), value.raw);
#else
  HWY_ALIGN float lanes[kLanes];
  hn::Store(value, Tag(), lanes);
  int64_t done = 0;
  OARLOCK_UNROLL
  for (int64_t piece = kLanes / 2; piece > 0; piece /= 2) {
    if ((count & piece) == 0) continue;
    std::memcpy(to + done, lanes + done, piece * sizeof(float));
    done += piece;
  }
#endif
}

HWY_INLINE void PutUpTo(Vec value, float* to, int64_t count) {
  if (HWY_LIKELY(count >= kLanes)) {
    Put(value, to);
  } else {
    PutFew(value, to, count);
  }
}

// These give `x` if it is NaN or equals the bound, as the reference kernels do. x86's instructions
// do that with the bound first; elsewhere Highway's Max() and Min() would turn a NaN into the
// bound.
#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
HWY_INLINE Vec AtLeast(Vec x, Vec low) { return hn::Max(low, x); }
HWY_INLINE Vec AtMost(Vec x, Vec high) { return hn::Min(high, x); }
#elif HWY_TARGET == HWY_WASM
HWY_INLINE Vec AtLeast(Vec x, Vec low) { return {wasm_f32x4_pmax(x.raw, low.raw)}; }
HWY_INLINE Vec AtMost(Vec x, Vec high) { return {wasm_f32x4_pmin(x.raw, high.raw)}; }
#else
HWY_INLINE Vec AtLeast(Vec x, Vec low) { return hn::IfThenElse(hn::Lt(x, low), low, x); }
HWY_INLINE Vec AtMost(Vec x, Vec high) { return hn::IfThenElse(hn::Lt(high, x), high, x); }
#endif
HWY_INLINE Vec Bound(Vec x, Vec low, Vec high) { return AtMost(AtLeast(x, low), high); }

// For operands of any size. ARMv7's vectors only estimate a quotient or a root, which is not exact
// for x / x and is wrong at the ends of the range, and Highway's rounding there loses a zero's
// sign.
#if HWY_ARCH_ARM_V7 && HWY_TARGET == HWY_NEON_WITHOUT_AES
HWY_INLINE Vec Quotient(Vec x, Vec y) {
  for (int lane = 0; lane < kLanes; ++lane) x.raw[lane] /= y.raw[lane];
  return x;
}
HWY_INLINE Vec Root(Vec x) {
  for (int lane = 0; lane < kLanes; ++lane) x.raw[lane] = __builtin_sqrtf(x.raw[lane]);
  return x;
}
HWY_INLINE Vec Nearest(Vec x) { return hn::CopySign(hn::Round(x), x); }
HWY_INLINE Vec Truncated(Vec x) { return hn::CopySign(hn::Trunc(x), x); }
#else
HWY_INLINE Vec Quotient(Vec x, Vec y) { return hn::Div(x, y); }
HWY_INLINE Vec Root(Vec x) { return hn::Sqrt(x); }
HWY_INLINE Vec Nearest(Vec x) { return hn::Round(x); }
HWY_INLINE Vec Truncated(Vec x) { return hn::Trunc(x); }
#endif

// The value of a polynomial whose terms are listed from the highest.
template <size_t kCount>
HWY_INLINE Vec Polynomial(Vec x, const float (&terms)[kCount]) {
  Vec sum = Splat(terms[0]);
  OARLOCK_UNROLL
  for (size_t i = 1; i < kCount; ++i) sum = hn::MulAdd(sum, x, Splat(terms[i]));
  return sum;
}

// e^x to about 2e-7 relative. It is 0 below -87.7 and infinite above 88.4, so that a sigmoid
// reaches exactly 0 and 1. An `x` below `least`, which must be -88 or more, counts as `least`.
HWY_INLINE Vec Exp(Vec x, float least = -88) {
  const hn::RebindToSigned<Tag> ints;
  const Vec bounded = Bound(x, Splat(least), Splat(89));
  // Adding 1.5 * 2^23 rounds to an integer, and leaves it, with the exponent's bias, in the low
  // bits.
  const Vec magic = Splat(12582912.0F + 127);
  const Vec shifted = hn::MulAdd(bounded, Splat(1.44269504F), magic);
  const Vec n = hn::Sub(shifted, magic);
  const Vec r = hn::MulAdd(n, Splat(2.12194440e-4F), hn::MulAdd(n, Splat(-0.693359375F), bounded));
  const Vec series = Polynomial(r, {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1});
  return hn::Mul(series, hn::BitCast(Tag(), hn::ShiftLeft<23>(hn::BitCast(ints, shifted))));
}

HWY_INLINE Vec Sigmoid(Vec x) { return hn::Div(Splat(1), hn::Add(Splat(1), Exp(hn::Neg(x)))); }

// A minimax quotient of polynomials, within 4e-7 relative. It passes 1 before x reaches 10.
HWY_INLINE Vec Tanh(Vec x) {
  const Vec bounded = Bound(x, Splat(-10), Splat(10));
  const Vec square = hn::Mul(bounded, bounded);
  const Vec above =
      Polynomial(square, {1.33841725e-08F, 2.06357378e-05F, 0.00349745257F, 0.13382683F, 1});
  const Vec below =
      Polynomial(square, {7.79020094e-07F, 0.000328850897F, 0.0258843415F, 0.467160042F, 1});
  return Bound(hn::Div(hn::Mul(bounded, above), below), Splat(-1), Splat(1));
}

// `value`, with `filler` in the lanes from `count` on.
HWY_INLINE Vec Keep(Vec value, int64_t count, Vec filler) {
  if (HWY_LIKELY(count >= kLanes)) return value;
  return hn::IfThenElse(hn::FirstN(Tag(), count), value, filler);
}

// A NaN in either operand is the result.
HWY_INLINE Vec Larger(Vec x, Vec y) { return hn::IfThenElse(hn::IsNaN(y), y, AtLeast(x, y)); }
HWY_INLINE Vec Smaller(Vec x, Vec y) { return hn::IfThenElse(hn::IsNaN(y), y, AtMost(x, y)); }

// Paddle's softmax raises what lies further below the maximum to this, so that a logarithm after it
// is finite.
inline constexpr float kSoftmaxFloor = -64;

// Applies one post-op to `values`. `residual(i)` is where the residual of values[i] lies, and is
// called for one after another.
template <size_t kCount, typename Residual>
HWY_INLINE void ApplyInRegisters(const PostOp& post_op, Vec (&values)[kCount],
                                 const Residual& residual) {
#define OARLOCK_FOR_EACH(result)        \
  OARLOCK_UNROLL                        \
  for (size_t i = 0; i < kCount; ++i) { \
    const Vec x = values[i];            \
    values[i] = (result);               \
  }
  if (post_op.kind == PostOp::kAtLeast) {
    const Vec low = Splat(post_op.low);
    OARLOCK_FOR_EACH(AtLeast(x, low))
  } else if (post_op.kind == PostOp::kGated) {
    const Vec a = Splat(post_op.a);
    const Vec b = Splat(post_op.b);
    const Vec low = Splat(post_op.low);
    const Vec high = Splat(post_op.high);
    const Vec c = Splat(post_op.c);
    OARLOCK_FOR_EACH(hn::MulAdd(x, Bound(hn::MulAdd(x, a, b), low, high), c))
  } else if (post_op.kind == PostOp::kAddResidual) {
    OARLOCK_FOR_EACH(hn::Add(x, Get(residual(i))))
  } else if (post_op.kind == PostOp::kClamp) {
    const Vec low = Splat(post_op.low);
    const Vec high = Splat(post_op.high);
    OARLOCK_FOR_EACH(Bound(x, low, high))
  } else if (post_op.kind == PostOp::kAffine) {
    const Vec a = Splat(post_op.a);
    const Vec b = Splat(post_op.b);
    OARLOCK_FOR_EACH(hn::MulAdd(x, a, b))
  } else if (post_op.kind == PostOp::kRound) {
    // Just under a half, so that the float before 0.5 does not round up.
    const Vec half = Splat(0.49999997F);
    if (post_op.low >= 0) {
      OARLOCK_FOR_EACH(hn::Trunc(hn::Add(x, half)))
    } else {
      OARLOCK_FOR_EACH(Truncated(hn::Add(x, hn::CopySignToAbs(half, x))))
    }
  } else if (post_op.kind == PostOp::kLeaky) {
    const Vec a = Splat(post_op.a);
    OARLOCK_FOR_EACH(hn::Max(hn::Mul(x, a), x))
  } else {
    OARLOCK_FOR_EACH(Nearest(x))
  }
#undef OARLOCK_FOR_EACH
}

// Applies those of a sink's post-ops that did not run in registers, to `rows` rows of `length`.
HWY_INLINE void ApplyAfterStore(const Sink& sink, int64_t offset, int64_t length, int64_t rows = 1,
                                int64_t stride = 0) {
  if (sink.post_ops.after_store.empty()) return;
  const Sink part = sink.At(offset);
  simd::ApplyPostOps(sink.post_ops.after_store, part.out, part.residual, part.out, length, rows,
                     stride);
}

}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
