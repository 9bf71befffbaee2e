#include "lite/delegates/simd/kernels/sampling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lite/delegates/simd/kernels/sampling.cc"
#include <hwy/foreach_target.h>

#include "lite/delegates/simd/kernels/common-inl.h"

HWY_BEFORE_NAMESPACE();
namespace oarlock::simd::HWY_NAMESPACE {
namespace {

void MixCorners(const Corners& shared, int64_t channels, float* out) {
  const Corners corners = shared;  // The compiler cannot tell that stores leave `shared` alone.
  for (int64_t c = 0; c < channels; c += kLanes) {
    Vec sum = Splat(0);
    OARLOCK_UNROLL
    for (int i = 0; i < 4; ++i)
      sum = hn::MulAdd(Get(corners.pixels[i] + c), Splat(corners.weights[i]), sum);
    PutUpTo(sum, out + c, channels - c);
  }
}

template <int kVectors>
HWY_INLINE void MixChannels(const WeightedWindow& window, int64_t channels, int64_t first,
                            float* out) {
  Vec sums[kVectors];
  OARLOCK_UNROLL
  for (Vec& sum : sums) sum = Splat(0);
  for (int64_t y = 0; y < window.rows; ++y) {
    const float* pixel = window.first + y * window.row_step + first;
    for (int64_t x = 0; x < window.columns; ++x, pixel += channels) {
      const Vec weight = Splat(window.row_weights[y] * window.column_weights[x]);
      OARLOCK_UNROLL
      for (int v = 0; v < kVectors; ++v)
        sums[v] = hn::MulAdd(Get(pixel + v * kLanes), weight, sums[v]);
    }
  }
  OARLOCK_UNROLL
  for (int v = 0; v < kVectors; ++v)
    PutUpTo(sums[v], out + first + v * kLanes, kVectors == 1 ? channels - first : kLanes);
}

void MixWindow(const WeightedWindow& window, int64_t channels, float* out) {
  int64_t c = 0;
  for (; c + 4 * kLanes <= channels; c += 4 * kLanes) MixChannels<4>(window, channels, c, out);
  for (; c < channels; c += kLanes) MixChannels<1>(window, channels, c, out);
}

using IntTag = hn::RebindToSigned<Tag>;

// The two pixels around a point along one axis. One that lies outside has the weight 0.
struct Neighbours {
  hn::Vec<IntTag> pixels[2];
  Vec weights[2];
};

HWY_INLINE Neighbours Locate(Vec coordinate, int64_t dim, bool align_corners, bool clamps) {
  const auto last = static_cast<float>(dim - 1);
  const float span = align_corners ? last : last + 1;
  Vec position =
      hn::MulSub(hn::Add(coordinate, Splat(1)), Splat(span / 2), Splat(align_corners ? 0 : 0.5F));
  if (clamps) position = Bound(position, Splat(0), Splat(last));
  const auto is_near = hn::And(hn::Gt(position, Splat(-1)), hn::Lt(position, Splat(last + 1)));
  position = hn::IfThenElse(is_near, position, Splat(-1));
  const Vec low = hn::Floor(position);
  const Vec high = hn::Add(low, Splat(1));
  const Vec fraction = hn::Sub(position, low);
  return {{hn::ConvertTo(IntTag(), hn::Max(low, Splat(0))),
           hn::ConvertTo(IntTag(), hn::Min(high, Splat(last)))},
          {hn::IfThenZeroElse(hn::Lt(low, Splat(0)), hn::Sub(Splat(1), fraction)),
           hn::IfThenZeroElse(hn::Gt(high, Splat(last)), fraction)}};
}

// Where the four corners of a vector of points lie. One without weight has a negative offset, since
// it must not count even if it is infinite.
struct Located {
  HWY_ALIGN int32_t offsets[4][kLanes];
  HWY_ALIGN float weights[4][kLanes];
};

// `Lanes` may be narrower than a vector, so that few channels touch no more cache lines than
// needed.
template <typename Lanes>
HWY_INLINE hn::Vec<Lanes> Blend(const Pixels& image, const Located& located, int64_t point,
                                int64_t channel) {
  auto sum = hn::Zero(Lanes());
  OARLOCK_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int32_t offset = located.offsets[i][point];
    const float* pixel = (offset < 0 ? image.zeros : image.data + offset) + channel;
    sum = hn::MulAdd(hn::LoadU(Lanes(), pixel), hn::Set(Lanes(), located.weights[i][point]), sum);
  }
  return sum;
}

void Sample(const Pixels& shared, int64_t channels, bool align_corners, bool clamps,
            const float* grid, int64_t count, float* out) {
  using Narrow = hn::CappedTag<float, 4>;
  constexpr auto kNarrow = static_cast<int64_t>(hn::MaxLanes(Narrow()));
  const Pixels image = shared;
  const float* end = out + count * channels;
  for (int64_t first = 0; first < count; first += kLanes) {
    Vec x;
    Vec y;
    hn::LoadInterleaved2(Tag(), grid + 2 * first, x, y);
    const Neighbours across = Locate(x, image.width, align_corners, clamps);
    const Neighbours down = Locate(y, image.height, align_corners, clamps);
    Located located;
    OARLOCK_UNROLL
    for (int i = 0; i < 4; ++i) {
      const auto offset = hn::Add(
          hn::Mul(down.pixels[i / 2], hn::Set(IntTag(), static_cast<int32_t>(image.row_step))),
          hn::Mul(across.pixels[i % 2], hn::Set(IntTag(), static_cast<int32_t>(image.pixel_step))));
      const Vec weight = hn::Mul(down.weights[i / 2], across.weights[i % 2]);
      const auto unused = hn::BitCast(IntTag(), hn::VecFromMask(Tag(), hn::Eq(weight, Splat(0))));
      hn::Store(hn::Or(offset, unused), IntTag(), located.offsets[i]);
      Put(weight, located.weights[i]);
    }
    for (int64_t point = 0; point < std::min(kLanes, count - first); ++point, out += channels) {
      if (channels <= kNarrow && end - out >= kNarrow) {
        // The next points overwrite the excess.
        hn::StoreU(Blend<Narrow>(image, located, point, 0), Narrow(), out);
        continue;
      }
      for (int64_t c = 0; c < channels; c += kLanes)
        PutUpTo(Blend<Tag>(image, located, point, c), out + c, channels - c);
    }
  }
}

}  // namespace
}  // namespace oarlock::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oarlock::simd {

HWY_EXPORT(MixCorners);
void BlendCorners(const Corners& corners, int64_t channels, float* out) {
  HWY_DYNAMIC_DISPATCH(MixCorners)(corners, channels, out);
}

HWY_EXPORT(MixWindow);
void BlendWindow(const WeightedWindow& window, int64_t channels, float* out) {
  HWY_DYNAMIC_DISPATCH(MixWindow)(window, channels, out);
}

HWY_EXPORT(Sample);
void SampleGrid(const Pixels& image, int64_t channels, bool align_corners, bool clamps,
                const float* grid, int64_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(Sample)(image, channels, align_corners, clamps, grid, count, out);
}

}  // namespace oarlock::simd
#endif
