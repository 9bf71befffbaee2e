// The instructions for narrow numbers, which Highway lacks. They are written in assembly, so that
// the code around them needs no instruction set beyond its own. A Vec here is only bits.
#if defined(OARLOCK_SIMD_NARROW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OARLOCK_SIMD_NARROW_INL_H
#undef OARLOCK_SIMD_NARROW_INL_H
#else
#define OARLOCK_SIMD_NARROW_INL_H
#endif

#include <cstring>

#include "lite/delegates/simd/kernels/common-inl.h"
#include "lite/delegates/simd/kernels/narrow.h"

#undef OARLOCK_PLAIN_LANES
#undef OARLOCK_X86_BITS
#undef OARLOCK_NEON
// Without an instruction set of the two below, the lanes are computed one by one.
#define OARLOCK_PLAIN_LANES \
  (HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128 || !(HWY_ARCH_X86 || HWY_ARCH_ARM_A64))
#define OARLOCK_NEON (!OARLOCK_PLAIN_LANES && HWY_ARCH_ARM_A64)
#if OARLOCK_PLAIN_LANES || !HWY_ARCH_X86
#define OARLOCK_X86_BITS 0
#else
#define OARLOCK_X86_BITS (HWY_TARGET <= HWY_AVX3 ? 512 : HWY_TARGET == HWY_AVX2 ? 256 : 128)
#endif

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {

using IntTag = hn::RebindToSigned<Tag>;
using Ints = hn::Vec<IntTag>;
HWY_INLINE Ints AsInts(Vec bits) { return hn::BitCast(IntTag(), bits); }
template <typename Other>
HWY_INLINE Vec AsVec(Other bits) {
  return hn::BitCast(Tag(), bits);
}
HWY_INLINE Vec GetBytes(const uint8_t* from) { return Get(reinterpret_cast<const float*>(from)); }

// One byte for each lane.
template <typename Byte>
HWY_INLINE Ints WidenBytes(const uint8_t* from) {
  const hn::Rebind<Byte, Tag> bytes;
  return hn::PromoteTo(IntTag(), hn::LoadU(bytes, reinterpret_cast<const Byte*>(from)));
}

// Two bytes for each lane, as int16.
template <typename Byte>
HWY_INLINE Vec WidenPairs(const uint8_t* from) {
#if OARLOCK_PLAIN_LANES
  int16_t terms[2 * kLanes];
  for (int64_t i = 0; i < 2 * kLanes; ++i) terms[i] = static_cast<Byte>(from[i]);
  HWY_ALIGN float words[kLanes];
  std::memcpy(words, terms, sizeof(words));
  return Get(words);
#else
  const hn::Repartition<int16_t, Tag> shorts;
  const hn::Rebind<Byte, decltype(shorts)> bytes;
  return AsVec(hn::PromoteTo(shorts, hn::LoadU(bytes, reinterpret_cast<const Byte*>(from))));
#endif
}

using Level = std::conditional_t<kZeroLevel == 0, int8_t, uint8_t>;

HWY_INLINE Vec LevelsTimes(const uint8_t* levels, Vec step) {
  const Ints whole = hn::Sub(WidenBytes<Level>(levels), hn::Set(IntTag(), kZeroLevel));
  return hn::Mul(hn::ConvertTo(Tag(), whole), step);
}

// Each of these adds to each lane of `sums` the products of that lane's terms in `x` and `w`.
HWY_INLINE Vec DotInt16(Vec sums, Vec x, Vec w) {
#if OARLOCK_X86_BITS >= 256 && OARLOCK_GNU_EXTENSIONS
  // As one statement, so that the compiler holds no more than one product in a register.
  Vec product;
  asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
      : "+v"(sums.raw), "=v"(product.raw)
      : "v"(x.raw), "v"(w.raw));
  return sums;
#elif OARLOCK_X86_BITS == 512
  return AsVec(hn::Add(AsInts(sums), Ints{_mm512_madd_epi16(AsInts(x).raw, AsInts(w).raw)}));
#elif OARLOCK_X86_BITS == 256
  return AsVec(hn::Add(AsInts(sums), Ints{_mm256_madd_epi16(AsInts(x).raw, AsInts(w).raw)}));
#elif OARLOCK_X86_BITS
  return AsVec(hn::Add(AsInts(sums), Ints{_mm_madd_epi16(AsInts(x).raw, AsInts(w).raw)}));
#elif OARLOCK_NEON
  // A product of two levels fits int16.
  const int16x8_t products = vmulq_s16(vreinterpretq_s16_f32(x.raw), vreinterpretq_s16_f32(w.raw));
  return AsVec(Ints(vpadalq_s16(AsInts(sums).raw, products)));
#else
  const auto low = [](Vec pair) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(AsInts(pair))); };
  const auto high = [](Vec pair) { return hn::ShiftRight<16>(AsInts(pair)); };
  return AsVec(hn::Add(AsInts(sums), hn::Add(hn::Mul(low(x), low(w)), hn::Mul(high(x), high(w)))));
#endif
}

#if !OARLOCK_GNU_EXTENSIONS
// Without inline assembly, the processor is taken to lack these instructions.
#define OARLOCK_ADD_PRODUCTS(...) HWY_ABORT("this build has no narrow instructions")
#elif OARLOCK_X86_BITS >= 256
#define OARLOCK_ADD_PRODUCTS(instruction, kind) \
  asm(instruction " %2, %1, %0" : "+" kind(sums.raw) : kind(x.raw), kind(w.raw))
#elif OARLOCK_NEON
#define OARLOCK_ADD_PRODUCTS(extension, instruction)         \
  asm(".arch armv8.2-a+crypto+" extension "\n\t" instruction \
      : "+w"(sums.raw)                                       \
      : "w"(x.raw), "w"(w.raw))
#endif

#if OARLOCK_X86_BITS == 512
HWY_INLINE Vec DotInt8(Vec sums, Vec x, Vec w) {
  OARLOCK_ADD_PRODUCTS("vpdpbusd", "v");
  return sums;
}
HWY_INLINE Vec DotBFloat16(Vec sums, Vec x, Vec w) {
  OARLOCK_ADD_PRODUCTS("vdpbf16ps", "v");
  return sums;
}
// Here a lane holds two sums, which are float16 too. AddHalves() makes one float of them.
HWY_INLINE Vec DotFloat16(Vec sums, Vec x, Vec w) {
  OARLOCK_ADD_PRODUCTS("vfmadd231ph", "v");
  return sums;
}
HWY_INLINE Vec AddHalves(Vec sums) {
  const auto low = [](Ints pairs) HWY_ATTR {
    return Vec{_mm512_maskz_cvtph_ps(0xffff, _mm512_maskz_cvtepi32_epi16(0xffff, pairs.raw))};
  };
  return hn::Add(low(AsInts(sums)), low(hn::ShiftRight<16>(AsInts(sums))));
}
#elif OARLOCK_X86_BITS == 256
HWY_INLINE Vec DotInt8(Vec sums, Vec x, Vec w) {
  OARLOCK_ADD_PRODUCTS("%{vex%} vpdpbusd", "x");
  return sums;
}
#elif OARLOCK_NEON
HWY_INLINE Vec DotInt8(Vec sums, Vec x, Vec w) {
  OARLOCK_ADD_PRODUCTS("dotprod", "sdot %0.4s, %1.16b, %2.16b");
  return sums;
}
HWY_INLINE Vec DotFloat16(Vec sums, Vec x, Vec w) {
  OARLOCK_ADD_PRODUCTS("fp16", "fmla %0.8h, %1.8h, %2.8h");
  return sums;
}
HWY_INLINE Vec AddHalves(Vec sums) {
  const float16x8_t halves = vreinterpretq_f16_f32(sums.raw);
  return Vec(vpaddq_f32(vcvt_f32_f16(vget_low_f16(halves)), vcvt_high_f32_f16(halves)));
}
// `x` has two words for each of two rows, and `w` for each of two columns. The sums are by row.
template <bool kIntegers>
HWY_INLINE Vec DotBlocks(Vec sums, Vec x, Vec w) {
  if constexpr (kIntegers) {
    OARLOCK_ADD_PRODUCTS("i8mm", "smmla %0.4s, %1.16b, %2.16b");
  } else {
    OARLOCK_ADD_PRODUCTS("bf16", "bfmmla %0.4s, %1.8h, %2.8h");
  }
  return sums;
}
#endif
#undef OARLOCK_ADD_PRODUCTS

#if !OARLOCK_PLAIN_LANES
// x86 packs and unpacks within each block of 128 bits. With `kSpread`, this puts the words in order
// across the blocks for unpacking; without, it undoes that order after packing.
template <bool kSpread>
HWY_INLINE Vec AcrossBlocks(Vec words) {
  if constexpr (kLanes == 4) {
    return words;
  } else {
    static constexpr auto kOrder = [] {
      constexpr int kSide = kSpread ? 4 : kLanes / 4;
      std::array<int32_t, kLanes> order{};
      for (int i = 0; i < kLanes; ++i) order[i] = i % kSide * (kLanes / kSide) + i / kSide;
      return order;
    }();
    return hn::TableLookupLanes(words, hn::SetTableIndices(Tag(), kOrder.data()));
  }
}
#endif

// The bytes of four vectors of levels, in their order.
HWY_INLINE Vec PackLevels(Ints a, Ints b, Ints c, Ints d) {
#if OARLOCK_X86_BITS == 512
  const Ints bytes{
      _mm512_packs_epi16(_mm512_packs_epi32(a.raw, b.raw), _mm512_packs_epi32(c.raw, d.raw))};
#elif OARLOCK_X86_BITS == 256
  const Ints bytes{
      _mm256_packs_epi16(_mm256_packs_epi32(a.raw, b.raw), _mm256_packs_epi32(c.raw, d.raw))};
#elif OARLOCK_X86_BITS
  const Ints bytes{_mm_packs_epi16(_mm_packs_epi32(a.raw, b.raw), _mm_packs_epi32(c.raw, d.raw))};
#elif OARLOCK_NEON
  const auto pair = [](Ints low, Ints high) HWY_ATTR {
    return vreinterpretq_s8_s16(
        vuzp1q_s16(vreinterpretq_s16_s32(low.raw), vreinterpretq_s16_s32(high.raw)));
  };
  const Ints bytes(vreinterpretq_s32_s8(vuzp1q_s8(pair(a, b), pair(c, d))));
#else
  HWY_ALIGN int32_t lanes[4 * kLanes];
  for (int64_t at = 0; const Ints& part : {a, b, c, d}) {
    hn::StoreU(part, IntTag(), lanes + at);
    at += kLanes;
  }
  uint8_t narrow[4 * kLanes];
  std::copy_n(lanes, 4 * kLanes, narrow);
  std::memcpy(lanes, narrow, sizeof(narrow));
  const Ints bytes = hn::Load(IntTag(), lanes);
#endif
  const Vec levels =
      AsVec(hn::Xor(bytes, hn::Set(IntTag(), static_cast<int32_t>(kZeroLevel * 0x01010101U))));
#if OARLOCK_PLAIN_LANES
  return levels;
#else
  return AcrossBlocks<false>(levels);
#endif
}

// Holds values within the quantiser's bounds and rounds them. The factor is the caller's to apply.
template <size_t kCount>
HWY_INLINE void Round(const ops::Quantizer& quantizer, const Vec (&values)[kCount],
                      Ints (&levels)[kCount]) {
  const Vec low = Splat(quantizer.low);
  const Vec high = Splat(quantizer.high);
  const Vec half = Splat(0.49999997F);  // So that the float before 0.5 does not round up.
#if OARLOCK_X86_BITS == 512
  const auto truncate = [](Vec x)
                            HWY_ATTR { return Ints{_mm512_maskz_cvttps_epi32(0xffff, x.raw)}; };
  const auto nearest = [](Vec x) HWY_ATTR { return Ints{_mm512_maskz_cvtps_epi32(0xffff, x.raw)}; };
#elif OARLOCK_X86_BITS == 256
  // Highway's own conversions spend three more instructions on values beyond int32.
  const auto truncate = [](Vec x) HWY_ATTR { return Ints{_mm256_cvttps_epi32(x.raw)}; };
  const auto nearest = [](Vec x) HWY_ATTR { return Ints{_mm256_cvtps_epi32(x.raw)}; };
#else
  const auto truncate = [](Vec x) HWY_ATTR {
    return hn::ConvertTo(IntTag(), hn::IfThenZeroElse(hn::IsNaN(x), x));
  };
  const auto nearest = [&](Vec x) HWY_ATTR { return truncate(hn::Round(x)); };
#endif
#define OARLOCK_FOR_EACH(result)               \
  OARLOCK_UNROLL                               \
  for (size_t i = 0; i < kCount; ++i) {        \
    const Vec x = Bound(values[i], low, high); \
    levels[i] = (result);                      \
  }
  if (quantizer.half_to_even) {
    OARLOCK_FOR_EACH(nearest(x))
  } else if (quantizer.low >= 0) {
    OARLOCK_FOR_EACH(truncate(hn::Add(x, half)))
  } else {
    OARLOCK_FOR_EACH(truncate(hn::Add(x, hn::CopySignToAbs(half, x))))
  }
#undef OARLOCK_FOR_EACH
}

}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
