#include "lite/delegates/simd/layers/winograd_conv.h"

#include <algorithm>
#include <vector>

#include "lite/delegates/simd/kernels/reductions.h"
#include "lite/delegates/simd/kernels/winograd.h"
#include "lite/delegates/simd/layers/strips.h"

namespace oarlock::simd {
namespace {

constexpr int64_t kMostTiles = 4 * kGemmRowStep;
constexpr int64_t kMostSections = 4;
constexpr int64_t kTransformCost = 12;  // For each point and channel, in multiplications.

// How the tiles cover one axis. With a dilation of d, a tile takes every d-th pixel, and d
// interleaved tiles make a group.
//
// A window of more than five taps is cut into sections that start four taps apart, the distance
// from one tile to the next. So a tile's second section reads the points of the next group's tile.
struct TiledAxis {
  TiledAxis(const ops::WindowAxis& axis, int most_points)
      : points(axis.kernel == 1 ? 1 : most_points),
        outputs(WinogradOutputs(points)),
        dilation(axis.kernel == 1 ? 1 : axis.dilation),
        sections(points == 8 ? CeilDiv(axis.kernel - 1, 4) : 1) {}

  int64_t group() const { return outputs * dilation; }
  int64_t FirstOutput(int64_t tile) const { return tile / dilation * group() + tile % dilation; }
  int64_t TilesFor(int64_t length) const {
    return length / group() * dilation + std::min(length % group(), dilation);
  }
  // The window's tap that is tap `index` of a section, or -1. Sections overlap in one.
  int64_t Tap(int64_t section, int64_t index, int64_t kernel) const {
    const int64_t tap = section * outputs + index;
    return tap < kernel && (index > 0 || section == 0) ? tap : -1;
  }

  int points;
  int64_t outputs;
  int64_t dilation;
  int64_t sections;
};

struct Tiling {
  Tiling(const ops::WindowGeometry& g, int most_points)
      : down(g.h, most_points),
        across(g.w, most_points),
        points(down.points * across.points),
        weighted_points(WinogradWeights(down.points) * WinogradWeights(across.points)),
        sections(down.sections * across.sections),
        depth(sections * g.in_channels),
        in_size(Padded(g.in_channels)),
        out_size(Padded(g.out_channels)),
        row_tiles(across.TilesFor(g.w.out)),
        extra_tiles((across.sections - 1) * across.dilation) {}

  WinogradForm form() const { return {down.points, across.points}; }
  int64_t WeightsOf(int64_t point) const {
    const int64_t width = WinogradWeights(across.points);
    const int64_t y = std::min<int64_t>(point / across.points, WinogradWeights(down.points) - 1);
    return (y * width + std::min(point % across.points, width - 1)) * depth * out_size;
  }

  TiledAxis down;
  TiledAxis across;
  int64_t points;
  int64_t weighted_points;
  int64_t sections;
  int64_t depth;
  int64_t in_size;
  int64_t out_size;
  int64_t row_tiles;
  int64_t extra_tiles;  // After each row of tiles, for the last ones' further sections.
};

// Where the points of the tiles that are multiplied together lie. Each section down the window has
// its own inputs.
struct TileBlock {
  TileBlock(const Tiling& tiling, int64_t tiles)
      : section_stride((tiles + tiling.extra_tiles * (tiles / tiling.row_tiles + 2)) *
                       tiling.in_size),
        // The extra line keeps a tile's points out of each other's cache sets.
        in_stride(tiling.down.sections * section_stride + kCacheLine),
        out_stride(tiles * tiling.out_size + kCacheLine) {}

  int64_t section_stride;
  int64_t in_stride;
  int64_t out_stride;
};

// Costs count multiplications of the product. Fetching a weight from memory costs about 8.
double DirectCost(const ops::WindowGeometry& g) {
  return static_cast<double>(g.taps() * g.in_channels * Padded(g.out_channels)) *
         static_cast<double>(g.out_plane() + 8);
}

double Cost(const ops::WindowGeometry& g, const Tiling& t) {
  const auto rows = static_cast<double>(t.down.TilesFor(g.h.out));
  const auto columns = static_cast<double>(t.row_tiles);
  const double transformed =
      (columns + t.extra_tiles) * (t.down.sections * t.in_size) + columns * t.out_size;
  return (t.points * rows * columns + 8 * t.weighted_points) * (t.depth * t.out_size) +
         t.points * kTransformCost * rows * transformed;
}

bool Suits(const ops::WindowGeometry& g, int points) {
  const auto halves = [](const ops::WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 2 && axis.dilation == 1;
  };
  if (points == 9) return halves(g.h) && halves(g.w);
  const int64_t longest = std::max(g.h.kernel, g.w.kernel);
  if (g.h.stride > 1 || g.w.stride > 1 || longest < 3) return false;
  if (points == 8) return longest > 3 && longest <= 4 * kMostSections + 1;
  return longest == 3 && (points == 6 || g.taps() > 3);
}

// Whether a weight dwarfs those of three quarters of the output channels. The transforms spread its
// rounding error even to outputs in which it meets a zero, and there that would outweigh the rest.
bool HasOutlier(ThreadPool& pool, const Constant& filter) {
  constexpr float kMostRatio = 4096;
  const int64_t channels = filter.shape()[0];
  const int64_t depth = filter.shape().Product(1, 4);
  std::vector<float> largest(channels);
  std::vector<float> least(channels);
  ForEachStrip(pool, filter, 1, [&](const Strip& strip) {
    ReduceRows(Reduction::kMax, strip.data<float>(), strip.count, depth, &largest[strip.first]);
    ReduceRows(Reduction::kMin, strip.data<float>(), strip.count, depth, &least[strip.first]);
  });
  for (int64_t c = 0; c < channels; ++c) largest[c] = std::max(largest[c], -least[c]);
  const float bound = std::ranges::max(largest) / kMostRatio;
  return 4 * std::ranges::count_if(largest, [&](float w) { return w >= bound; }) < channels;
}

void PackPoints(ThreadPool& pool, const Constant& filter, const Tiling& t, float* packed) {
  const Shape& shape = filter.shape();
  const int64_t channels = shape[1];
  const int64_t taps = shape[2] * shape[3];
  ForEachFilterPanel(pool, filter, 1, [&](const FilterPanel& stored) {
    const int64_t tap_size = channels * stored.width;
    stored.scratch.Reserve(2 * taps * tap_size * sizeof(float));
    float* panel = stored.scratch.data<float>();
    float* spare = panel + taps * tap_size;
    PackFilterPanel(stored.filters, channels, taps, stored.used, spare, panel);
    std::fill_n(spare, tap_size, 0);
    const float* zeros = spare;
    for (int64_t section = 0; section < t.sections; ++section) {
      std::array<const float*, 25> own;
      for (int i = 0, y = 0; y < WinogradTaps(t.down.points); ++y) {
        for (int x = 0; x < WinogradTaps(t.across.points); ++x) {
          const int64_t row = t.down.Tap(section / t.across.sections, y, shape[2]);
          const int64_t at = t.across.Tap(section % t.across.sections, x, shape[3]);
          own[i++] = row < 0 || at < 0 ? zeros : panel + (row * shape[3] + at) * tap_size;
        }
      }
      WinogradFilter(t.form(), own.data(), tap_size,
                     packed + stored.column * t.depth + section * tap_size, t.depth * t.out_size);
    }
  });
}

// Transforms the inputs of `count` tiles in one row of tiles, for a section down the window.
void TransformRow(const ops::WindowGeometry& g, const Tiling& t, const Band& band, int64_t tile_row,
                  int64_t section, int64_t first, int64_t count, const float* zeros, float* points,
                  int64_t point_stride) {
  // The layer before may not hold the rows below the tiles' last window. They count as zeros even
  // if it does, since they would change the rounding.
  const int64_t top = band.rows.begin + t.down.FirstOutput(tile_row);
  const int64_t bottom = std::min(top + (t.down.outputs - 1) * t.down.dilation, g.h.out - 1);
  const int64_t end = std::min(g.h.in, g.h.Source(bottom, g.h.kernel - 1) + 1);
  std::array<const float*, kMostWinogradPoints> rows;
  for (int i = 0; i < t.down.points; ++i) {
    const int64_t y = g.h.Source(top + section * t.down.group(), i);
    rows[i] = y >= 0 && y < end ? band.in.Row(y) : nullptr;
  }
  for (int64_t i = 0; i < count; ++i) {
    WinogradInput({t.form(), g.w.Source(t.across.FirstOutput(first + i), 0), t.across.dilation,
                   g.w.in, g.in_channels, g.in_channels},
                  rows.data(), zeros, points + i * t.in_size, point_stride);
  }
}

}  // namespace

bool WinogradConv::TrySchedule(runtime::KernelContext& op, const CacheBudgets& budgets,
                               const Constant& filter, Schedule& schedule) const {
  const ops::WindowGeometry& g = schedule.geometry;
  double least = DirectCost(g);
  for (const int points : {4, 6, 8, 9}) {
    // Tiles of 81 points leave L2, and so gain less than their multiplications promise.
    const double factor = points == 9 ? 1.25 : 1;
    const double cost = Suits(g, points) ? factor * Cost(g, Tiling(g, points)) : least;
    if (cost < least) std::tie(least, schedule.form) = std::pair(cost, points);
  }
  const auto judge = [&](float* answer) { *answer = HasOutlier(op.pool(), filter) ? 1 : 0; };
  if (schedule.form != 0 && op.computing() && *has_outlier_.Get(op, 1, judge) != 0) {
    schedule.form = 0;
  }
  if (schedule.form == 0) return false;

  const Tiling t(g, schedule.form);
  constexpr std::string_view kVariants[] = {"winograd2", "winograd4", "winograd_wide",
                                            "winograd_strided"};
  const int index = (schedule.form + 1) / 2 - 2;
  schedule.variant = kVariants[index];
  schedule.row_step = std::min(t.down.group(), g.h.out);
  const int64_t weights = t.weighted_points * t.depth * t.out_size;
  schedule.product_rows =
      (weights > budgets.winograd_weights() && schedule.form != 9) || t.points <= 8 ? kMostTiles
                                                                                    : kGemmRowStep;
  const TileBlock block(t, schedule.product_rows);
  schedule.band = schedule.row_step *
                  std::max<int64_t>(schedule.product_rows / (t.row_tiles * t.down.dilation), 1);
  schedule.scratch = CheckedMul(t.points, block.in_stride + block.out_stride) + t.in_size;
  const int64_t tile_pixels = t.down.outputs * t.across.outputs;
  schedule.cost = t.points * (t.depth + kTransformCost) / tile_pixels;
  schedule.repeated_cost = t.points * kTransformCost * t.down.sections * t.in_size / tile_pixels;
  schedule.weight_count = weights;
  schedule.split = ChannelSplit::kPanels;
  schedule.is_paired = PaysToPair(g.out_channels, g.in_channels, VectorLanes());
  if (op.computing()) {
    schedule.weights = points_[index].Get(op, weights, [&](float* packed) {
      PackPoints(op.pool(), filter, t, packed);
      for (int64_t point = 0; schedule.is_paired && point < t.weighted_points; ++point) {
        PairLastPanel(t.depth, g.out_channels, packed + point * t.depth * t.out_size);
      }
    });
    schedule.is_reusable = true;
  }
  return true;
}

void WinogradConv::Compute(const Schedule& schedule, const float* bias, const Band& band) {
  const ops::WindowGeometry& g = schedule.geometry;
  const Tiling t(g, schedule.form);
  const TileBlock block(t, schedule.product_rows);
  const Columns share = ShareOfColumns(g.out_channels, band.part, band.parts);
  if (share.first == share.last) return;
  float* inputs = band.scratch;
  float* products = inputs + t.points * block.in_stride;
  float* zeros = products + t.points * block.out_stride;
  std::fill_n(zeros, t.in_size, 0);

  const int64_t total = t.row_tiles * t.down.TilesFor(band.rows.size());
  const int64_t step = std::min(RoundUp(CeilDiv(total, CeilDiv(total, schedule.product_rows)), 4),
                                schedule.product_rows);
  for (int64_t first = 0; first < total; first += step) {
    const int64_t count = std::min(step, total - first);
    std::array<const float*, kMostTiles> tile_rows;
    float* next = inputs;
    for (int64_t done = 0; done < count; next += t.extra_tiles * t.in_size) {
      const int64_t x = (first + done) % t.row_tiles;
      const int64_t taken = std::min(t.row_tiles - x, count - done);
      for (int64_t section = 0; section < t.down.sections; ++section) {
        TransformRow(g, t, band, (first + done) / t.row_tiles, section, x, taken + t.extra_tiles,
                     zeros, next + section * block.section_stride, block.in_stride);
      }
      for (int64_t i = 0; i < taken; ++i, next += t.in_size) tile_rows[done++] = next;
    }
    std::array<int64_t, kMostSections * kMostSections> runs;
    for (int64_t i = 0; i < t.sections; ++i) {
      runs[i] = i / t.across.sections * block.section_stride +
                i % t.across.sections * t.across.dilation * t.in_size;
    }
    for (int64_t point = 0; point < t.points; ++point) {
      // The inputs of a large block have left L2 by the time that they are multiplied.
      std::array<PrefetchRange, 2> upcoming;
      for (int64_t i = 0; i < std::min<int64_t>(t.down.sections, 2); ++i) {
        upcoming[i] =
            RangeOf(inputs + (point + 1) % t.points * block.in_stride + i * block.section_stride,
                    next - inputs);
      }
      const bool is_large = schedule.product_rows == kMostTiles && t.points > 8;
      RunGemm({.rows = std::span(tile_rows).first(count),
               .runs = std::span(runs).first(t.sections),
               .run_length = g.in_channels,
               .packed = schedule.weights + t.WeightsOf(point),
               .columns = schedule.is_paired ? g.out_channels : t.out_size,
               .first_column = share.first,
               .last_column = share.last,
               .sink = {products + point * block.out_stride},
               .out_stride = t.out_size,
               .prefetch = is_large ? std::span<PrefetchRange>(upcoming) : band.prefetch,
               .prefetch_step = is_large ? 32U : 16U,
               .is_paired = schedule.is_paired});
      for (int64_t i = 0; i < t.sections; ++i) runs[i] += block.in_stride;
    }
    for (int64_t i = 0; i < count; ++i) {
      const int64_t y = t.down.FirstOutput((first + i) / t.row_tiles);
      WinogradOutput(
          {t.form(), t.across.FirstOutput((first + i) % t.row_tiles), t.across.dilation, g.w.out,
           g.out_channels, share.last - share.first, CeilDiv(band.rows.size() - y, t.down.dilation),
           t.down.dilation * schedule.out_row_size()},
          products + i * t.out_size + share.first, block.out_stride, bias + share.first,
          band.sink.At(y * schedule.out_row_size() + share.first));
    }
  }
}

}  // namespace oarlock::simd
