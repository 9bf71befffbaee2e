// The sums of narrow matrix products and depthwise windows.
#include <array>

#include "lite/delegates/simd/kernels/narrow.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/narrow_sums.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/narrow-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

constexpr int kPanelVectors = kHas32Registers ? 4 : 2;
// A float16 sum has eleven bits, so it is added to a float after so many words.
constexpr int64_t kMostHalfWords = 16;

template <Terms kTerms>
constexpr int kWordsInRow = kTerms == Terms::kFloatByInt4 ? 2 : 1;
// Of one vector in a row of a panel.
template <Terms kTerms>
constexpr int64_t kWeightBytes =
    kLanes * (kTerms == Terms::kFloatByInt8 || kTerms == Terms::kFloatByInt4 ? 1
              : kTerms == Terms::kInt16 || kTerms == Terms::kFloatByFloat16  ? 2
                                                                             : 4);

template <Terms kTerms>
HWY_INLINE Vec LoadWeights(const uint8_t* from, int word) {
  if constexpr (kTerms == Terms::kInt16) {
    return WidenPairs<int8_t>(from);
  } else if constexpr (kTerms == Terms::kFloatByInt8) {
    return hn::ConvertTo(Tag(), WidenBytes<int8_t>(from));
  } else if constexpr (kTerms == Terms::kFloatByInt4) {
    const Ints both = WidenBytes<int8_t>(from);
    return hn::ConvertTo(
        Tag(), word == 0 ? hn::ShiftRight<28>(hn::ShiftLeft<28>(both)) : hn::ShiftRight<4>(both));
  } else if constexpr (kTerms == Terms::kFloatByFloat16) {
    const hn::Rebind<hwy::float16_t, Tag> halves;
    return hn::PromoteTo(Tag(), hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(from)));
  } else {
    return GetBytes(from);
  }
}

template <Terms kTerms>
HWY_INLINE Vec Dot(Vec sums, Vec x, Vec w) {
  if constexpr (kTerms == Terms::kInt16) return DotInt16(sums, x, w);
#if OARLOCK_X86_BITS >= 256 || OARLOCK_NEON
  if constexpr (kTerms == Terms::kInt8) return DotInt8(sums, x, w);
#endif
#if OARLOCK_X86_BITS == 512
  if constexpr (kTerms == Terms::kBFloat16) return DotBFloat16(sums, x, w);
#endif
#if OARLOCK_X86_BITS == 512 || OARLOCK_NEON
  if constexpr (kTerms == Terms::kFloat16) return DotFloat16(sums, x, w);
#endif
  return hn::MulAdd(x, w, sums);
}

// Sums kRows x kVectors vectors in registers. Rows past the last repeat it.
template <Terms kTerms, int kRows, int kVectors>
HWY_INLINE void Tile(const PanelSums& job, int64_t first_row, uintptr_t fetch, int64_t fetch_step) {
  constexpr int kCount = kRows * kVectors;
  float* out = job.sums + first_row * kVectors * kLanes;
  Vec sums[kCount];
  OARLOCK_UNROLL
  for (int i = 0; i < kCount; ++i) {
    sums[i] = kTerms <= Terms::kInt16 ? Get(job.starts + i % kVectors * kLanes) : Splat(0);
    if constexpr (kTerms == Terms::kFloat16) Put(sums[i], out + i * kLanes);
  }
  const float* rows[kRows];
  OARLOCK_UNROLL
  for (int r = 0; r < kRows; ++r)
    rows[r] = job.rows[std::min<int64_t>(first_row + r, std::ssize(job.rows) - 1)];

  const uint8_t* weights = job.weights;
  for (int64_t k : job.runs) {
    const int64_t run_end = k + job.run_length;
    do {
      const int64_t end =
          kTerms == Terms::kFloat16 ? std::min(run_end, k + kMostHalfWords) : run_end;
      do {
        OARLOCK_PREFETCH_TO_L2(reinterpret_cast<const void*>(fetch));  // NOLINT(*-int-to-ptr)
        fetch += fetch_step;
        OARLOCK_UNROLL
        for (int word = 0; word < kWordsInRow<kTerms>; ++word, ++k) {
          Vec w[kVectors];
          OARLOCK_UNROLL
          for (int v = 0; v < kVectors; ++v)
            w[v] = LoadWeights<kTerms>(weights + v * kWeightBytes<kTerms>, word);
          OARLOCK_UNROLL
          for (int r = 0; r < kRows; ++r) {
            const Vec x = Splat(rows[r][k]);
            OARLOCK_UNROLL
            for (int v = 0; v < kVectors; ++v)
              sums[r * kVectors + v] = Dot<kTerms>(sums[r * kVectors + v], x, w[v]);
          }
        }
        weights += kVectors * kWeightBytes<kTerms>;
      } while (k != end);
#if OARLOCK_X86_BITS == 512 || OARLOCK_NEON
      if constexpr (kTerms == Terms::kFloat16) {
        OARLOCK_UNROLL
        for (int i = 0; i < kCount; ++i) {
          Put(hn::Add(Get(out + i * kLanes), AddHalves(sums[i])), out + i * kLanes);
          sums[i] = Splat(0);
        }
      }
#endif
    } while (kTerms == Terms::kFloat16 && k != run_end);
  }
  if constexpr (kTerms != Terms::kFloat16) {
    OARLOCK_UNROLL
    for (int i = 0; i < kCount; ++i) Put(sums[i], out + i * kLanes);
  }
}

template <Terms kTerms, int kVectors>
HWY_NOINLINE void Panel(const PanelSums& shared) {
  constexpr int kRows = kVectors == kPanelVectors ? 6 : 8;
  const PanelSums job = shared;  // The compiler cannot tell that stores leave `shared` alone.
  const int64_t count = std::ssize(job.rows);
  const int64_t steps = job.run_length * std::ssize(job.runs) / kWordsInRow<kTerms>;
  int64_t row = 0;
  if (count > 2) {
    const int64_t tiles = (count - 3) / kRows + 1;
    const int64_t fetch_step = std::min<int64_t>(job.upcoming_bytes / (tiles * steps), 64);
    for (uintptr_t fetch = job.upcoming; row < count - 2; row += kRows) {
      Tile<kTerms, kRows, kVectors>(job, row, fetch, fetch_step);
      fetch += fetch_step * steps;
    }
  }
  for (; row < count; ++row) Tile<kTerms, 1, kVectors>(job, row, job.upcoming, 0);
}

#if OARLOCK_NEON
// The same for six rows at a time, with two rows, two columns and two words in each instruction.
template <bool kIntegers, int kVectors>
HWY_NOINLINE void PanelByBlocks(const PanelSums& shared) {
  constexpr int kPairs = 3;
  constexpr int kBlocks = 2 * kVectors;
  const PanelSums job = shared;
  const int64_t count = std::ssize(job.rows);
  for (int64_t row = 0; row < count; row += 2 * kPairs) {
    Vec sums[kPairs * kBlocks];
    OARLOCK_UNROLL
    for (int i = 0; i < kPairs * kBlocks; ++i) {
      const float32x2_t start = kIntegers ? vld1_f32(job.starts + i % kBlocks * 2) : vdup_n_f32(0);
      sums[i] = Vec(vcombine_f32(start, start));
    }
    const float* rows[2 * kPairs];
    OARLOCK_UNROLL
    for (int r = 0; r < 2 * kPairs; ++r) rows[r] = job.rows[std::min(row + r, count - 1)];
    const auto* weights = reinterpret_cast<const float*>(job.weights);
    // Half a step has zeros for its second word.
    const auto step = [&](int64_t k, bool is_whole) HWY_ATTR OARLOCK_INLINE_LAMBDA {
      const auto words = [&](const float* from) HWY_ATTR {
        return is_whole ? vld1_f32(from) : vld1_lane_f32(from, vdup_n_f32(0), 0);
      };
      Vec x[kPairs];
      OARLOCK_UNROLL
      for (int p = 0; p < kPairs; ++p)
        x[p] = Vec(vcombine_f32(words(rows[2 * p] + k), words(rows[2 * p + 1] + k)));
      OARLOCK_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vec first = Get(weights + v * kLanes);
        const Vec second = is_whole ? Get(weights + (kVectors + v) * kLanes) : Splat(0);
        const Vec w[2] = {Vec(vzip1q_f32(first.raw, second.raw)),
                          Vec(vzip2q_f32(first.raw, second.raw))};
        OARLOCK_UNROLL
        for (int i = 0; i < 2 * kPairs; ++i) {
          Vec& sum = sums[i / 2 * kBlocks + 2 * v + i % 2];
          sum = DotBlocks<kIntegers>(sum, x[i / 2], w[i % 2]);
        }
      }
      weights += (is_whole ? 2 : 1) * kVectors * kLanes;
    };
    for (int64_t k : job.runs) {
      const int64_t end = k + job.run_length;
      for (; k + 2 <= end; k += 2) step(k, true);
      if (k < end) step(k, false);
    }
    OARLOCK_UNROLL
    for (int i = 0; i < kPairs * kBlocks; ++i) {
      float* out = job.sums + (row + i / kBlocks * 2) * kVectors * kLanes + i % kBlocks * 2;
      vst1_f32(out, vget_low_f32(sums[i].raw));
      vst1_f32(out + kVectors * kLanes, vget_high_f32(sums[i].raw));
    }
  }
}
#endif

template <int kVectors>
void SumVectors(const Arithmetic& arithmetic, const PanelSums& job) {
  if constexpr (kVectors > 1) {
    if (job.width < kVectors * kLanes) return SumVectors<kVectors - 1>(arithmetic, job);
  }
#if OARLOCK_NEON
  if (arithmetic.by_blocks && arithmetic.terms == Terms::kBFloat16)
    return PanelByBlocks<false, kVectors>(job);
  if (arithmetic.by_blocks && job.rows.size() > 2) return PanelByBlocks<true, kVectors>(job);
#endif
  switch (arithmetic.terms) {
#if OARLOCK_X86_BITS >= 256 || OARLOCK_NEON
    case Terms::kInt8:
      return Panel<Terms::kInt8, kVectors>(job);
#endif
#if OARLOCK_X86_BITS == 512
    case Terms::kBFloat16:
      return Panel<Terms::kBFloat16, kVectors>(job);
#endif
#if OARLOCK_X86_BITS == 512 || OARLOCK_NEON
    case Terms::kFloat16:
      return Panel<Terms::kFloat16, kVectors>(job);
#endif
    case Terms::kFloatByInt8:
      return Panel<Terms::kFloatByInt8, kVectors>(job);
    case Terms::kFloatByInt4:
      return Panel<Terms::kFloatByInt4, kVectors>(job);
    case Terms::kFloatByFloat16:
      return Panel<Terms::kFloatByFloat16, kVectors>(job);
    default:
      return Panel<Terms::kInt16, kVectors>(job);
  }
}

void SumOnePanel(const Arithmetic& arithmetic, const PanelSums& job) {
  SumVectors<kPanelVectors>(arithmetic, job);
}

int64_t VectorPanelWidth() { return kPanelVectors * kLanes; }

// Adds one group of taps to neighbouring windows. With a kWidth other than 0, it loads each word
// once.
template <Terms kTerms, int kWidth, int kStride>
HWY_INLINE void AddTaps(const WindowSums& job, const float* words, const float* weights,
                        Vec (&sums)[kWindowPixels]) {
  if constexpr (kWidth == 0) {
    for (int64_t t = 0; t < job.columns; ++t, words += job.column_step) {
      const Vec w = Get(weights + t * kLanes);
      OARLOCK_UNROLL
      for (int p = 0; p < kWindowPixels; ++p)
        sums[p] = Dot<kTerms>(sums[p], Get(words + p * job.pixel_step), w);
    }
  } else {
    Vec w[kWidth];
    OARLOCK_UNROLL
    for (int t = 0; t < kWidth; ++t) w[t] = Get(weights + t * kLanes);
    OARLOCK_UNROLL
    for (int i = 0; i < (kWindowPixels - 1) * kStride + kWidth; ++i, words += job.column_step) {
      // Keeps one running pointer; the compiler would otherwise spill one for each column.
      OARLOCK_OPAQUE(words);
      const Vec x = Get(words);
      OARLOCK_UNROLL
      for (int t = 0; t < kWidth; ++t) {
        const int p = (i - t) / kStride;
        if (i >= t && (i - t) % kStride == 0 && p < kWindowPixels)
          sums[p] = Dot<kTerms>(sums[p], x, w[t]);
      }
    }
  }
}

template <Terms kTerms, int kWidth, int kStride>
HWY_NOINLINE void WindowsOfShape(const WindowSums& shared) {
  const WindowSums job = shared;
  const int64_t group_weights = job.columns * kLanes;
  const float* weights = job.weights;
  for (int64_t channel = 0; channel < job.width; channel += kLanes) {
    const Vec start = Get(job.starts + channel);
    float* out = job.sums + channel;
    for (int64_t pixel = 0; pixel < job.pixels; pixel += kWindowPixels) {
      const float* window = job.words + channel + pixel * job.pixel_step;
      Vec sums[kWindowPixels];
      OARLOCK_UNROLL
      for (Vec& sum : sums) sum = start;
      int64_t group = 0;
      do {
        AddTaps<kTerms, kWidth, kStride>(job, window + group * job.group_step,
                                         weights + group * group_weights, sums);
      } while (++group != job.groups);
      OARLOCK_UNROLL
      for (int p = 0; p < kWindowPixels; ++p, out += job.width) Put(sums[p], out);
    }
    weights += job.groups * group_weights;
  }
}

template <Terms kTerms>
void Windows(const WindowSums& job) {
  const bool is_dense = job.pixel_step == job.column_step;
  if (job.columns == 3 && is_dense) return WindowsOfShape<kTerms, 3, 1>(job);
  if (job.columns == 5 && is_dense) return WindowsOfShape<kTerms, 5, 1>(job);
  if (job.columns == 5 && job.pixel_step == 2 * job.column_step)
    return WindowsOfShape<kTerms, 5, 2>(job);
  WindowsOfShape<kTerms, 0, 0>(job);
}

void SumAllWindows(Terms terms, const WindowSums& job) {
#if OARLOCK_X86_BITS >= 256 || OARLOCK_NEON
  if (terms == Terms::kInt8) return Windows<Terms::kInt8>(job);
#endif
  static_cast<void>(terms);
  Windows<Terms::kInt16>(job);
}

template <bool kPairs>
void InterleaveAs(const uint8_t* const* rows, int64_t length, float* words) {
  constexpr int kRows = kPairs ? 2 : 4;
#if OARLOCK_PLAIN_LANES
  using Term = std::conditional_t<kPairs, int16_t, uint8_t>;
  for (int64_t i = 0; i < length; ++i) {
    Term terms[kRows];
    for (int r = 0; r < kRows; ++r)
      terms[r] = rows[r] != nullptr ? static_cast<Level>(rows[r][i]) : kZeroLevel;
    std::memcpy(words + i, terms, sizeof(terms));
  }
#else
  const hn::Repartition<uint8_t, Tag> bytes;
  const hn::Repartition<int16_t, Tag> shorts;
  const uint8_t* from[kRows];
  std::copy_n(rows, kRows, from);
  for (int64_t i = 0; i < length; i += 4 * kLanes) {
    hn::Vec<decltype(bytes)> x[4];
    OARLOCK_UNROLL
    for (int r = 0; r < kRows; ++r) {
      // A signed level goes into the high byte of its int16, and is shifted down below.
      const int place = kPairs ? 2 * r + (kZeroLevel == 0 ? 1 : 0) : r;
      x[place] = from[r] != nullptr ? hn::BitCast(bytes, AcrossBlocks<true>(GetBytes(from[r] + i)))
                                    : hn::Set(bytes, kZeroLevel);
      if constexpr (kPairs) x[place ^ 1] = hn::Zero(bytes);
    }
    hn::Vec<decltype(shorts)> pairs[4];
    OARLOCK_UNROLL
    for (int p = 0; p < 4; ++p) {
      const int first = p % 2 * 2;
      pairs[p] = hn::BitCast(shorts, p < 2 ? hn::InterleaveLower(bytes, x[first], x[first + 1])
                                           : hn::InterleaveUpper(bytes, x[first], x[first + 1]));
      if constexpr (kPairs && kZeroLevel == 0) pairs[p] = hn::ShiftRight<8>(pairs[p]);
    }
    OARLOCK_UNROLL
    for (int p = 0; p < 4; p += 2) {
      Put(AsVec(hn::InterleaveLower(shorts, pairs[p], pairs[p + 1])), words + i + p * kLanes);
      Put(AsVec(hn::InterleaveUpper(shorts, pairs[p], pairs[p + 1])), words + i + (p + 1) * kLanes);
    }
  }
#endif
}

void Interleave(Terms terms, const uint8_t* const* rows, int64_t length, float* words) {
  (terms == Terms::kInt16 ? InterleaveAs<true> : InterleaveAs<false>)(rows, length, words);
}

void Fill(float word, int64_t count, float* words) {
  for (int64_t i = 0; i < count; i += kLanes) Put(Splat(word), words + i);
}

}  // namespace
}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::simd {

HWY_EXPORT(VectorPanelWidth);
int64_t NarrowPanelWidth(const Arithmetic& arithmetic) {
  return arithmetic.tiles != nullptr ? 2 * kTileSide : HWY_DYNAMIC_DISPATCH(VectorPanelWidth)();
}

HWY_EXPORT(SumOnePanel);
void SumPanel(const Arithmetic& arithmetic, const PanelSums& job) {
  HWY_DYNAMIC_DISPATCH(SumOnePanel)(arithmetic, job);
}

HWY_EXPORT(Interleave);
void InterleaveRows(Terms terms, const uint8_t* const* rows, int64_t length, float* words) {
  HWY_DYNAMIC_DISPATCH(Interleave)(terms, rows, length, words);
}

HWY_EXPORT(Fill);
void FillWords(float word, int64_t count, float* words) {
  HWY_DYNAMIC_DISPATCH(Fill)(word, count, words);
}

HWY_EXPORT(SumAllWindows);
void SumWindows(Terms terms, const WindowSums& job) {
  HWY_DYNAMIC_DISPATCH(SumAllWindows)(terms, job);
}

}  // namespace oarlock::simd
#endif
