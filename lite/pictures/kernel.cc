// A row goes through these forms, a strip of columns at a time:
//
//   bytes -> words, one for each pixel -> converted words -> sums across -> levels -> elements
//
// Only the pixels that the result depends on become words, so the cost follows the result's size
// and not the picture's. All of it is OpenCV's fixed-point arithmetic, which is exact on every
// processor.
#include "lite/pictures/kernel.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "model_parser/platform/compiler.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/pictures/kernel.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oarlock::pictures::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Ints = hn::ScalableTag<int32_t>;
using Vec = hn::Vec<Ints>;
constexpr int kLanes = hn::MaxLanes(Ints());

// The lines of one strip take 36 KB of the stack. Loops run on to the end of their last vector,
// except where they touch the caller's memory.
constexpr int kStrip = 512;
struct alignas(64) Line {
  Vec Get(int at) const { return hn::Load(Ints(), values + at); }
  void Put(Vec value, int at) { hn::Store(value, Ints(), values + at); }

  int32_t values[kStrip];
};
using Lines = std::array<Line, 4>;

HWY_INLINE Vec Splat(int32_t value) { return hn::Set(Ints(), value); }
HWY_INLINE Vec Times(Vec x, int32_t factor) { return hn::Mul(x, Splat(factor)); }
HWY_INLINE Vec ByteOf(Vec words, int byte) {
  return hn::And(hn::ShiftRightSame(words, 8 * byte), Splat(255));
}
HWY_INLINE Vec Widen(const uint8_t* bytes) {
  return hn::PromoteTo(Ints(), hn::LoadU(hn::Rebind<uint8_t, Ints>(), bytes));
}

template <int kSize>
HWY_INLINE int32_t Read(const uint8_t* bytes) {
  if constexpr (kSize == 3) {
    return Read<2>(bytes) | bytes[2] << 16;
  } else {
    hwy::UnsignedFromSize<kSize> word;
    std::memcpy(&word, bytes, kSize);
    return static_cast<int32_t>(word);
  }
}

// The word of a pixel of NV21 or NV12 is its luma and then its pair of chroma bytes.
HWY_INLINE int32_t ReadYuv(const uint8_t* luma, const uint8_t* chroma, int64_t x) {
  return luma[x] | Read<2>(chroma + (x & ~int64_t{1})) << 8;
}

// The words of `count` neighbouring pixels.
void TakeThrees(const uint8_t* pixels, int count, Line& words) {
  const hn::ScalableTag<uint8_t> bytes;
  constexpr int kPixels = hn::MaxLanes(bytes);
  int i = 0;
  for (; i + kPixels <= count; i += kPixels) {
    hn::Vec<decltype(bytes)> first, second, third;
    hn::LoadInterleaved3(bytes, pixels + 3 * i, first, second, third);
    hn::StoreInterleaved4(first, second, third, third, bytes,
                          reinterpret_cast<uint8_t*>(words.values + i));
  }
  for (; i < count; ++i) words.values[i] = Read<3>(pixels + 3 * i);
}

void TakeOnes(const uint8_t* pixels, int count, Line& words) {
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) words.Put(Widen(pixels + i), i);
  for (; i < count; ++i) words.values[i] = pixels[i];
}

void TakeYuv(const uint8_t* luma, const uint8_t* chroma, int64_t first, int count, Line& words) {
  int i = 0;
#if HWY_TARGET != HWY_SCALAR
  if (first % 2 != 0) words.values[i++] = ReadYuv(luma, chroma, first);
  const hn::Repartition<uint64_t, Ints> twins;
  const hn::Rebind<uint16_t, decltype(twins)> pairs;
  for (; i + kLanes <= count; i += kLanes) {
    const auto pair = hn::BitCast(
        pairs, hn::LoadU(hn::Repartition<uint8_t, decltype(pairs)>(), chroma + first + i));
    const auto once =
        hn::PromoteTo(twins, hn::PromoteTo(hn::Rebind<uint32_t, decltype(twins)>(), pair));
    const auto twice = hn::Or(hn::ShiftLeft<8>(once), hn::ShiftLeft<40>(once));
    hn::StoreU(hn::Or(Widen(luma + first + i), hn::BitCast(Ints(), twice)), Ints(),
               words.values + i);
  }
#endif
  for (; i < count; ++i) words.values[i] = ReadYuv(luma, chroma, first + i);
}

// BT.601, in units of 2^-20.
struct YuvWeights {
  int32_t black;
  int32_t luma;
  int32_t red_v;
  int32_t green_u;
  int32_t green_v;
  int32_t blue_u;
};
constexpr YuvWeights kVideoRange = {16, 1220542, 1673527, -409993, -852492, 2116026};
constexpr YuvWeights kFullRange = {0, 1 << 20, 22987 * 64, -5636 * 64, -11698 * 64, 29049 * 64};

void YuvToRgb(const Source& source, int count, Line& words) {
  const YuvWeights w = source.full_range ? kFullRange : kVideoRange;
  const int u_byte = source.format == PixelFormat::kNv12 ? 1 : 2;
  for (int i = 0; i < count; i += kLanes) {
    const Vec word = words.Get(i);
    const Vec above_black = hn::Max(hn::Sub(ByteOf(word, 0), Splat(w.black)), Splat(0));
    const Vec y = hn::Add(Times(above_black, w.luma), Splat(1 << 19));
    const Vec u = hn::Sub(ByteOf(word, u_byte), Splat(128));
    const Vec v = hn::Sub(ByteOf(word, 3 - u_byte), Splat(128));
    const auto level = [&](Vec colour) HWY_ATTR {
      return hn::Min(hn::Max(hn::ShiftRight<20>(hn::Add(y, colour)), Splat(0)), Splat(255));
    };
    const Vec red = level(Times(v, w.red_v));
    const Vec green = level(hn::Add(Times(u, w.green_u), Times(v, w.green_v)));
    const Vec blue = level(Times(u, w.blue_u));
    words.Put(hn::Or(red, hn::Or(hn::ShiftLeft<8>(green), hn::ShiftLeft<16>(blue))), i);
  }
}

// 0.299, 0.587 and 0.114, in units of 2^-15.
void ColourToGray(const Source& source, int count, Line& words) {
  const int red_byte = IsBlueFirst(source.format) ? 2 : 0;
  for (int i = 0; i < count; i += kLanes) {
    const Vec word = words.Get(i);
    const Vec red = Times(ByteOf(word, red_byte), 9798);
    const Vec green = Times(ByteOf(word, 1), 19235);
    const Vec blue = Times(ByteOf(word, 2 - red_byte), 3735);
    words.Put(hn::ShiftRight<15>(hn::Add(hn::Add(red, green), hn::Add(blue, Splat(1 << 14)))), i);
  }
}

// A new pixel lies `share` of the way from the old pixel `first` to the next.
struct Tap {
  int64_t first;
  float share;
};

class Axis {
 public:
  // The reciprocal rounds as OpenCV's does.
  Axis(int64_t old_length, int64_t new_length)
      : step_(1 / (static_cast<double>(new_length) / static_cast<double>(old_length))) {}

  // `first` may be -1, or the last pixel.
  Tap At(int64_t index) const {
    const auto at = static_cast<float>((static_cast<double>(index) + 0.5) * step_ - 0.5);
    const int64_t first = at < 0 ? -1 : static_cast<int64_t>(at);
    return {first, at - static_cast<float>(first)};
  }

 private:
  double step_;
};

// In units of 2^-11. Adding 1.5 * 2^23 rounds to the nearest integer, and a tie to the even one.
int32_t WeightOf(float share) {
  constexpr float kMagic = 12582912;
  return static_cast<int32_t>(share * 2048 + kMagic - kMagic);
}

// Up to kStrip columns of one picture.
class Strip {
 public:
  Strip(const Source& source, const PictureView::Place& place, const Target& target, Range columns)
      : source_(source),
        place_(place),
        target_(target),
        left_(columns.begin),
        count_(static_cast<int>(columns.end - columns.begin)),
        reads_chroma_(IsYuv(source.format) && target.channels > 1),
        depth_(reads_chroma_ ? 3 : std::min(source.pixel_size, target.channels)) {
    const bool swaps = IsBlueFirst(source.format) != target.blue_first;
    for (int c = 0; c < 3; ++c) channels_[c] = &levels_[depth_ == 1 ? 0 : swaps ? 2 - c : c];
    channels_[3] = &levels_[3];
    if (target.channels == 4) std::ranges::fill(levels_[3].values, 255);
    // So that the lanes after the last column hold numbers too.
    for (Line* line : {&words_[0], &words_[1], &weights_[0], &weights_[1]}) {
      line->Put(Splat(0), (count_ - 1) / kLanes * kLanes);
    }
  }

  void Copy(Range rows) {
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      Take(y - place_.top, words_[0]);
      Convert(words_[0]);
      for (int c = 0; c < depth_; ++c) Split(words_[0], c, count_, levels_[c]);
      Store(y);
    }
  }

  void Resize(Range rows) {
    FindColumns();
    const Axis axis(source_.height, place_.height);
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      const Tap tap = axis.At(y - place_.top);
      const int32_t lower_weight = WeightOf(tap.share);
      const int64_t later = std::max(axis.At(y + 1 - place_.top).first, tap.first + 1);
      const Lines& upper = SumsOf(tap.first, later);
      const Lines& lower = lower_weight == 0 ? upper : SumsOf(tap.first + 1, later + 1);
      for (int c = 0; c < depth_; ++c) {
        MixDown(upper[c], WeightOf(1 - tap.share), lower[c], lower_weight, count_, levels_[c]);
      }
      Store(y);
    }
  }

 private:
  void Take(int64_t y, Line& words) const {
    const int64_t first = left_ - place_.left;
    const uint8_t* row = source_.pixels.Row(y);
    if (reads_chroma_) return TakeYuv(row, source_.chroma.Row(y / 2), first, count_, words);
    if (source_.pixel_size == 1) return TakeOnes(row + first, count_, words);
    if (source_.pixel_size == 3) return TakeThrees(row + 3 * first, count_, words);
    std::memcpy(words.values, row + 4 * first, 4 * count_);
  }

  void Convert(Line& words) const {
    if (reads_chroma_) YuvToRgb(source_, count_, words);
    if (depth_ == 1 && source_.pixel_size > 1) ColourToGray(source_, count_, words);
  }

  static void Split(const Line& words, int byte, int count, Line& levels) {
    for (int i = 0; i < count; i += kLanes) levels.Put(ByteOf(words.Get(i), byte), i);
  }

  void FindColumns() {
    const Axis axis(source_.width, place_.width);
    for (int i = 0; i < count_; ++i) {
      Tap tap = axis.At(left_ - place_.left + i);
      if (tap.first < 0) tap = {0, 0};
      if (tap.first >= source_.width - 1) tap = {source_.width - 1, 0};
      if (tap.first < source_.width - 2) inner_count_ = i + 1;
      offsets_.values[i] = static_cast<int32_t>(tap.first * source_.pixel_size);
      weights_[0].values[i] = WeightOf(1 - tap.share);
      weights_[1].values[i] = WeightOf(tap.share);
    }
  }

  // The words on both sides of each column. Plain loads beat the processors' gathers at this.
  // `inner` may read a little more than a pixel, and `exact` serves at the row's end. The same
  // places of the row `later` are prefetched, since the processor cannot foresee a skipped row.
  template <int kSize, typename Inner, typename Exact>
  HWY_INLINE void PickWith(const Inner& inner, const Exact& exact, const uint8_t* later) {
    const int inner_count = inner_count_ / 4 * 4;
    for (int group = 0; group < inner_count; group += 4) {
      hwy::Prefetch(later + offsets_.values[group]);
      OARLOCK_UNROLL_BY(4)
      for (int i = group; i < group + 4; ++i) {
        const int64_t at = offsets_.values[i];
        words_[0].values[i] = inner(at);
        words_[1].values[i] = inner(at + kSize);
      }
    }
    for (int i = inner_count; i < count_; ++i) {
      const int64_t at = offsets_.values[i];
      words_[0].values[i] = exact(at);
      words_[1].values[i] = exact(std::min(at + kSize, (source_.width - 1) * kSize));
    }
  }

  template <int kSize>
  void PickPixels(const uint8_t* row, const uint8_t* later) {
    PickWith<kSize>([row](int64_t at) HWY_ATTR { return Read<kSize == 3 ? 4 : kSize>(row + at); },
                    [row](int64_t at) HWY_ATTR { return Read<kSize>(row + at); }, later);
  }

  void Pick(int64_t y, const uint8_t* later) {
    const uint8_t* row = source_.pixels.Row(y);
    if (reads_chroma_) {
      const auto read = [row, chroma = source_.chroma.Row(y / 2)](int64_t x)
                            HWY_ATTR { return ReadYuv(row, chroma, x); };
      return PickWith<1>(read, read, later);
    }
    if (source_.pixel_size == 1) return PickPixels<1>(row, later);
    if (source_.pixel_size == 3) return PickPixels<3>(row, later);
    PickPixels<4>(row, later);
  }

  // A row of the picture at the new width, in units of 2^-7 levels. The last even row and the last
  // odd one are kept, since neighbouring new rows may share them.
  const Lines& SumsOf(int64_t y, int64_t later) {
    y = std::clamp<int64_t>(y, 0, source_.height - 1);
    Lines& sums = sums_[y % 2];
    if (std::exchange(summed_rows_[y % 2], y) == y) return sums;
    Pick(y, source_.pixels.Row(std::min(later, source_.height - 1)));
    for (Line& words : words_) Convert(words);
    depth_ == 3 ? MixAcross<3>(sums) : depth_ == 4 ? MixAcross<4>(sums) : MixAcross<1>(sums);
    return sums;
  }

  template <int kDepth>
  void MixAcross(Lines& sums) const {
    for (int i = 0, count = count_; i < count; i += kLanes) {
      const Vec left = words_[0].Get(i);
      const Vec right = words_[1].Get(i);
      const Vec left_weight = weights_[0].Get(i);
      const Vec right_weight = weights_[1].Get(i);
      OARLOCK_UNROLL_BY(4)
      for (int c = 0; c < kDepth; ++c) {
        const Vec sum =
            hn::Add(hn::Mul(ByteOf(left, c), left_weight), hn::Mul(ByteOf(right, c), right_weight));
        sums[c].Put(hn::ShiftRight<4>(sum), i);
      }
    }
  }

  static void MixDown(const Line& upper, int32_t upper_weight, const Line& lower,
                      int32_t lower_weight, int count, Line& levels) {
    for (int i = 0; i < count; i += kLanes) {
      const Vec quarters = hn::Add(hn::ShiftRight<16>(Times(upper.Get(i), upper_weight)),
                                   hn::ShiftRight<16>(Times(lower.Get(i), lower_weight)));
      levels.Put(hn::ShiftRight<2>(hn::Add(quarters, Splat(2))), i);
    }
  }

  void Store(int64_t y) const { target_.holds_bytes ? StoreAs<uint8_t>(y) : StoreAs<float>(y); }

  template <typename T>
  void StoreAs(int64_t y) const {
    const auto at = [&](int channel) HWY_ATTR {
      return static_cast<T*>(target_.elements) + target_.IndexOf(left_, y, channel);
    };
    const int64_t ahead = y + 1 < target_.height ? target_.IndexOf(0, 1, 0) : 0;
    if (target_.channels_last && target_.channels == 3) return StoreChannels<3>(0, at(0), ahead);
    if (target_.channels_last && target_.channels == 4) return StoreChannels<4>(0, at(0), ahead);
    for (int c = 0; c < target_.channels; ++c) StoreChannels<1>(c, at(c), ahead);
  }

  // kCount channels from `first` on, side by side. The next row, `ahead` of this, is prefetched.
  template <int kCount, typename T>
  void StoreChannels(int first, T* HWY_RESTRICT out, int64_t ahead) const {
    const hn::Rebind<T, Ints> tag;
    const int count = count_;
    int i = 0;
    const auto values = [&](int c) HWY_ATTR {
      const Vec levels = channels_[c]->Get(i);
      if constexpr (std::is_same_v<T, float>) {
        return hn::Mul(hn::Sub(hn::ConvertTo(tag, levels), hn::Set(tag, target_.offset[c])),
                       hn::Set(tag, target_.factor[c]));
      } else {
        return hn::DemoteTo(tag, levels);
      }
    };
    const auto store = [&](T* to) HWY_ATTR {
      if constexpr (kCount == 1) {
        hn::StoreU(values(first), tag, to);
      } else if constexpr (kCount == 3) {
        hn::StoreInterleaved3(values(0), values(1), values(2), tag, to);
      } else {
        hn::StoreInterleaved4(values(0), values(1), values(2), values(3), tag, to);
      }
    };
    for (; i + kLanes <= count; i += kLanes) {
      hwy::Prefetch(out + ahead + i * kCount);
      store(out + i * kCount);
    }
    if (i == count) return;
    T last[kLanes * kCount];
    store(last);
    std::copy_n(last, (count - i) * kCount, out + i * kCount);
  }

  const Source& source_;
  const PictureView::Place& place_;
  const Target& target_;
  const int64_t left_;
  const int count_;
  const bool reads_chroma_;
  const int depth_;                      // How many bytes of a converted word are needed.
  int inner_count_ = 0;                  // The first columns, which do not read a row's last pixel.
  std::array<const Line*, 4> channels_;  // Which of `levels_` each of the target's takes.
  std::array<int64_t, 2> summed_rows_ = {-1, -1};

  Line offsets_;                 // In a row, of the pixel to the left of each column.
  std::array<Line, 2> weights_;  // Of that pixel and the next.
  std::array<Line, 2> words_;
  std::array<Lines, 2> sums_;
  Lines levels_;
};

}  // namespace

void DrawStrips(const Source& source, const PictureView::Place& place, const Target& target,
                Range rows, Range columns) {
  const bool keeps_size = place.width == source.width && place.height == source.height;
  for (int64_t left = columns.begin; left < columns.end; left += kStrip) {
    Strip strip(source, place, target, {left, std::min(left + kStrip, columns.end)});
    keeps_size ? strip.Copy(rows) : strip.Resize(rows);
  }
}

}  // namespace oarlock::pictures::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::pictures {

HWY_EXPORT(DrawStrips);
void Draw(const Source& source, const PictureView::Place& place, const Target& target, Range rows,
          Range columns) {
  HWY_DYNAMIC_DISPATCH(DrawStrips)(source, place, target, rows, columns);
}

}  // namespace oarlock::pictures
#endif
