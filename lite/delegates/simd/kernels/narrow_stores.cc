// From sums to results, and between floats, levels and narrow terms.
#include <array>

#include "lite/delegates/simd/kernels/narrow.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/narrow_stores.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

// Copies the whole words that hold `count` bytes, which are fewer than kMost.
template <int64_t kMost>
HWY_INLINE void CopyFewWords(const uint8_t* from, int64_t count, uint8_t* to) {
  count += 3;
#if OARLOCK_X86_BITS == 512
  _mm_mask_storeu_epi32(to, _bzhi_u32(~0U, count / 4),
                        _mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
#else
  OARLOCK_UNROLL
  for (int64_t piece = kMost; piece >= 4; piece /= 2) {
    if ((count & piece) == 0) continue;
    std::memcpy(to, from, piece);
    from += piece;
    to += piece;
  }
#endif
}

// A sink, for the rows and the panel at hand.
template <int kVectors>
struct PanelSink {
  // g++ compiles a constructor of its own making for the base instruction set, where NEON's vectors
  // cannot be constructed.
  HWY_INLINE PanelSink() {}

  Vec scales[kVectors];
  Vec biases[kVectors];
  std::span<const PostOp> post_ops;
  bool gives_levels = false;
  ops::Quantizer quantizer{};
  const float* factors = nullptr;
  const float* offsets = nullptr;
  float residual_step = 0;
  const float* sums;
  int64_t sums_stride;
  uint8_t* out;
  const uint8_t* residual;
  int64_t out_stride;  // Both in bytes.
  int64_t residual_stride;
  int64_t last_lanes;
};

template <int kRows, int kVectors>
HWY_INLINE void PutLevels(const PanelSink<kVectors>& to, const Ints (&levels)[kRows * kVectors]) {
  constexpr int kCount = kRows * kVectors;
  HWY_ALIGN uint8_t bytes[(kCount + 3) / 4 * 4 * kLanes];
  const bool is_whole = to.last_lanes >= kLanes;
  // Whole vectors of bytes go straight to their place.
  const bool is_direct =
      kCount % 4 == 0 && is_whole && (kVectors == 4 || to.out_stride == kVectors * kLanes);
  OARLOCK_UNROLL
  for (int i = 0; i < kCount; i += 4) {
    const Vec packed = PackLevels(levels[i], levels[(i + 1) % kCount], levels[(i + 2) % kCount],
                                  levels[(i + 3) % kCount]);
    uint8_t* place = !is_direct      ? bytes + i * kLanes
                     : kVectors == 4 ? to.out + i / 4 * to.out_stride
                                     : to.out + i * kLanes;
    Put(packed, reinterpret_cast<float*>(place));
  }
  if (is_direct) return;
  OARLOCK_UNROLL
  for (int r = 0; r < kRows; ++r) {
    const uint8_t* row = bytes + r * kVectors * kLanes;
    uint8_t* out = to.out + r * to.out_stride;
    if (is_whole) {
      std::memcpy(out, row, kVectors * kLanes);
    } else {
      constexpr int64_t kLead = (kVectors - 1) * kLanes;
      std::memcpy(out, row, kLead);
      CopyFewWords<kLanes>(row + kLead, to.last_lanes, out + kLead);
    }
  }
}

template <int kRows, int kVectors>
HWY_INLINE void StoreRows(const NarrowSink& sink, PanelSink<kVectors>& to) {
  constexpr int kCount = kRows * kVectors;
  const auto sum = [&](int i) HWY_ATTR {
    return Get(to.sums + i / kVectors * to.sums_stride + i % kVectors * kLanes);
  };
  Vec values[kCount];
  if (sink.is_integer) {
    OARLOCK_UNROLL
    for (int i = 0; i < kCount; ++i) values[i] = hn::ConvertTo(Tag(), AsInts(sum(i)));
  } else {
    OARLOCK_UNROLL
    for (int i = 0; i < kCount; ++i) values[i] = sum(i);
  }
  OARLOCK_UNROLL
  for (int i = 0; i < kCount; ++i)
    values[i] = hn::MulAdd(values[i], to.scales[i % kVectors], to.biases[i % kVectors]);
  for (const PostOp& post_op : to.post_ops) {
    if (post_op.kind == PostOp::kAddResidual && to.residual_step != 0) {
      const Vec step = Splat(to.residual_step);
      OARLOCK_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const uint8_t* row = to.residual + i / kVectors * to.residual_stride;
        values[i] = hn::Add(values[i], LevelsTimes(row + i % kVectors * kLanes, step));
      }
      continue;
    }
    ApplyInRegisters(post_op, values, [&](int64_t i) {
      const uint8_t* row = to.residual + i / kVectors * to.residual_stride;
      return reinterpret_cast<const float*>(row) + i % kVectors * kLanes;
    });
  }
  if (to.gives_levels) {
    if (to.factors != nullptr) {
      OARLOCK_UNROLL
      for (int i = 0; i < kCount; ++i) {
        const int64_t at = i % kVectors * kLanes;
        values[i] = hn::MulAdd(values[i], Get(to.factors + at), Get(to.offsets + at));
      }
    }
    Ints levels[kCount];
    Round(to.quantizer, values, levels);
    PutLevels<kRows>(to, levels);
  } else {
    const auto store = [&](int64_t lanes) HWY_ATTR OARLOCK_INLINE_LAMBDA {
      OARLOCK_UNROLL
      for (int i = 0; i < kCount; ++i) {
        auto* row = reinterpret_cast<float*>(to.out + i / kVectors * to.out_stride);
        PutUpTo(values[i], row + i % kVectors * kLanes,
                i % kVectors + 1 == kVectors ? lanes : kLanes);
      }
    };
    HWY_LIKELY(to.last_lanes >= kLanes) ? store(kLanes) : store(to.last_lanes);
  }
  to.sums += kRows * to.sums_stride;
  to.out += kRows * to.out_stride;
  to.residual += kRows * to.residual_stride;
}

template <int kVectors>
HWY_NOINLINE void StorePanel(const NarrowSink& sink, const float* sums, int64_t sums_stride,
                             int64_t first_row, int64_t count, int64_t column) {
  PanelSink<kVectors> to;
  to.post_ops = sink.sink.post_ops.in_registers;
  PostOp affine{.kind = PostOp::kAffine, .b = kNoOffset};
  if (!to.post_ops.empty() && to.post_ops[0].kind == PostOp::kAffine) {
    affine = to.post_ops[0];
    to.post_ops = to.post_ops.subspan(1);
  }
  OARLOCK_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const int64_t at = column + v * kLanes;
    to.scales[v] = hn::Mul(sink.scales != nullptr ? Get(sink.scales + at) : Splat(1),
                           Splat(sink.factor * affine.a));
    to.biases[v] = hn::MulAdd(sink.bias != nullptr ? Get(sink.bias + at) : Splat(kNoOffset),
                              Splat(affine.a), Splat(affine.b));
  }
  if (const LevelStore* levels = sink.levels) {
    to.gives_levels = levels->quantizer.has_value();
    to.quantizer = levels->quantizer.value_or(ops::Quantizer{});
    to.residual_step = levels->residual_step;
    if (levels->channels > 0) {
      to.factors = &levels->factors[sink.first_channel + column];
      to.offsets = &levels->offsets[sink.first_channel + column];
    }
  }
  to.sums = sums;
  to.sums_stride = sums_stride;
  to.last_lanes = sink.columns - column - (kVectors - 1) * kLanes;
  to.out_stride = sink.out_stride * 4;
  to.out = reinterpret_cast<uint8_t*>(sink.sink.out) + first_row * to.out_stride +
           column * (to.gives_levels ? 1 : 4);
  to.residual = reinterpret_cast<const uint8_t*>(sink.sink.residual);
  to.residual_stride = to.residual != nullptr ? sink.residual_stride * 4 : 0;
  if (to.residual != nullptr)
    to.residual += first_row * to.residual_stride + column * (to.residual_step != 0 ? 1 : 4);

  constexpr int kRows = kVectors == 3 ? 4 : (kHas32Registers && kVectors > 1 ? 16 : 8) / kVectors;
  int64_t row = 0;
  for (; row + kRows <= count; row += kRows) StoreRows<kRows>(sink, to);
  for (; row < count; ++row) StoreRows<1>(sink, to);
  ApplyAfterStore(sink.sink, first_row * sink.out_stride + column,
                  std::min(kVectors * kLanes, sink.columns - column), count, sink.out_stride);
}

auto PanelStore(int64_t width) {
  if constexpr (kHas32Registers) {
    if (width > 2 * kLanes) return width > 3 * kLanes ? StorePanel<4> : StorePanel<3>;
  }
  return width > kLanes ? StorePanel<2> : StorePanel<1>;
}

void Store(const NarrowSink& to, const float* sums, int64_t first_row, int64_t count,
           int64_t column, int64_t width) {
  PanelStore(width)(to, sums, width, first_row, count, column);
}

void StoreAll(const NarrowSink& to, const float* rows, int64_t count) {
  constexpr int64_t kWidth = (kHas32Registers ? 4 : 2) * kLanes;
  // The panels of a few rows at a time, so that memory is walked nearly in order.
  const int64_t step = to.columns > kWidth ? 32 : count;
  for (int64_t first = 0; first < count; first += step) {
    for (int64_t column = 0; column < to.columns; column += kWidth) {
      PanelStore(to.columns - column)(to, rows + first * to.columns + column, to.columns, first,
                                      std::min(step, count - first), column);
    }
  }
}

void ToLevels(const LevelStore& store, const float* in, int64_t count, uint8_t* out) {
  const ops::Quantizer quantizer = store.quantizer.value_or(ops::Quantizer{});
  const int64_t channels = store.channels;
  const int64_t advance = channels > 0 ? 4 * kLanes % channels : 0;
  const float* factors = store.factors.data();
  const float* offsets = store.offsets.data();
  int64_t channel = 0;
  const auto convert = [&](int64_t at, bool is_whole) HWY_ATTR OARLOCK_INLINE_LAMBDA {
    Vec values[4];
    OARLOCK_UNROLL
    for (int v = 0; v < 4; ++v) {
      const Vec x = Get(in + (is_whole || at + v * kLanes < count ? at + v * kLanes : at));
      const int64_t own = channel + v * kLanes;
      values[v] = channels > 0 ? hn::MulAdd(x, Get(factors + own), Get(offsets + own))
                               : hn::Mul(x, Splat(quantizer.factor));
    }
    channel += advance;
    if (channel >= channels) channel -= channels;
    Ints levels[4];
    Round(quantizer, values, levels);
    return PackLevels(levels[0], levels[1], levels[2], levels[3]);
  };
  int64_t at = 0;
  for (; at + 4 * kLanes <= count; at += 4 * kLanes)
    Put(convert(at, true), reinterpret_cast<float*>(out + at));
  if (at < count)
    PutUpTo(convert(at, false), reinterpret_cast<float*>(out + at), (count - at + 3) / 4);
}

void ToFloats(float step, const uint8_t* in, int64_t count, float* out) {
  for (int64_t i = 0; i < count; i += kLanes)
    PutUpTo(LevelsTimes(in + i, Splat(step)), out + i, count - i);
}

void Widen(const uint8_t* in, int64_t count, float* words) {
  for (int64_t i = 0; i < count; i += 2 * kLanes) Put(WidenPairs<Level>(in + i), words + i / 2);
}

void Narrow(Terms terms, const float* in, int64_t count, float* words) {
  if (terms == Terms::kFloat16) {
    const hn::Rebind<hwy::float16_t, Tag> halves;
    auto* out = reinterpret_cast<hwy::float16_t*>(words);
    for (int64_t i = 0; i < count; i += kLanes)
      hn::StoreU(hn::DemoteTo(halves, Get(in + i)), halves, out + i);
    return;
  }
  // Highway would cut the low bits off, where this rounds to the nearest and halves to even.
  const hn::Rebind<int16_t, Tag> shorts;
  const hn::RebindToUnsigned<Tag> bits;
  auto* out = reinterpret_cast<int16_t*>(words);
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vec x = Get(in + i);
    const auto odd = hn::And(hn::ShiftRight<16>(hn::BitCast(bits, x)), hn::Set(bits, 1));
    const Vec rounded = AsVec(hn::Add(hn::BitCast(bits, x), hn::Add(odd, hn::Set(bits, 0x7fff))));
    const Vec kept =
        hn::IfThenElse(hn::IsNaN(x), Splat(std::numeric_limits<float>::quiet_NaN()), rounded);
    hn::StoreU(hn::DemoteTo(shorts, hn::ShiftRight<16>(AsInts(kept))), shorts, out + i);
  }
}

}  // namespace
}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::simd {

HWY_EXPORT(Store);
void StoreSums(const NarrowSink& to, const float* sums, int64_t first_row, int64_t count,
               int64_t column, int64_t width) {
  HWY_DYNAMIC_DISPATCH(Store)(to, sums, first_row, count, column, width);
}

HWY_EXPORT(StoreAll);
void StoreFloats(const NarrowSink& to, const float* rows, int64_t count) {
  HWY_DYNAMIC_DISPATCH(StoreAll)(to, rows, count);
}

HWY_EXPORT(ToLevels);
void FloatsToLevels(const LevelStore& levels, const float* in, int64_t count, uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(ToLevels)(levels, in, count, out);
}

HWY_EXPORT(ToFloats);
void LevelsToFloats(float step, const uint8_t* in, int64_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(ToFloats)(step, in, count, out);
}

HWY_EXPORT(Widen);
void WidenLevels(const uint8_t* in, int64_t count, float* words) {
  HWY_DYNAMIC_DISPATCH(Widen)(in, count, words);
}

HWY_EXPORT(Narrow);
void NarrowFloats(Terms terms, const float* in, int64_t count, float* words) {
  HWY_DYNAMIC_DISPATCH(Narrow)(terms, in, count, words);
}

}  // namespace oarlock::simd
#endif
