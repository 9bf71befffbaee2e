#include "lite/delegates/simd/layers/winograd_conv.h"

#include "lite/delegates/simd/kernels/winograd.h"

namespace oarlock::simd {
namespace {

// The tiles whose points are multiplied together, and where those points lie.
struct TileBlock {
  explicit TileBlock(const Schedule& schedule)
      : m(static_cast<int>(schedule.row_step)),
        points((m + 2) * (m + 2)),
        in_size(Padded(schedule.geometry.in_channels)),
        out_size(Padded(schedule.geometry.out_channels)),
        tiles(schedule.product_rows),
        // The extra line keeps a tile's points out of each other's cache sets.
        in_stride(tiles * in_size + kCacheLine),
        out_stride(tiles * out_size + kCacheLine) {}

  static constexpr int64_t kMostTiles = 3 * kGemmRowStep;
  int m;
  int64_t points;
  int64_t in_size;
  int64_t out_size;
  int64_t tiles;
  int64_t in_stride;
  int64_t out_stride;
};

// In multiplications of the product. Transforming a point costs about 12 of those for each channel,
// and fetching a weight from memory about 8.
int64_t Cost(const ops::WindowGeometry& g, int64_t m) {
  const int64_t weights = g.in_channels * Padded(g.out_channels);
  if (m == 1) return 9 * weights * (g.out_plane() + 8);
  const int64_t tiles = CeilDiv(g.h.out, m) * CeilDiv(g.w.out, m);
  const int64_t transforms = 12 * (Padded(g.in_channels) + Padded(g.out_channels));
  return (m + 2) * (m + 2) * (tiles * (weights + transforms) + 8 * weights);
}

// Cost() uses plain arithmetic, which this bound keeps from overflowing.
void RequireCostsFit(const ops::WindowGeometry& g) {
  CheckedMul(Shape{g.h.out, g.w.out, g.in_channels, g.out_channels}.size(), 8192);
}

void PackPoints(const Constant& filter, const TileBlock& block, float* packed) {
  const Buffer filters = ReadFloats(filter);
  const int64_t channels = filter.shape()[1];
  const int64_t panel_size = 9 * channels * 3 * VectorLanes();
  const Buffer scratch(2 * panel_size * sizeof(float));
  float* taps = scratch.data<float>();
  ForEachPanel(filter.shape()[0], [&](int64_t column, int64_t width, int64_t used) {
    PackFilterPanel(filters.data<float>() + column * channels * 9, channels, 9, used,
                    taps + panel_size, taps);
    WinogradFilter(block.m, taps, channels * width, packed + column * channels,
                   channels * block.out_size);
  });
}

}  // namespace

bool WinogradConv::TrySchedule(runtime::KernelContext& op, const CacheBudgets& budgets,
                               const Constant& filter, Schedule& schedule) const {
  const ops::WindowGeometry& g = schedule.geometry;
  for (const ops::WindowAxis* axis : {&g.h, &g.w}) {
    if (axis->kernel != 3 || axis->stride != 1 || axis->dilation != 1) return false;
  }
  RequireCostsFit(g);
  const int m = Cost(g, 4) < Cost(g, 2) ? 4 : 2;
  if (Cost(g, m) >= Cost(g, 1)) return false;

  schedule.variant = m == 4 ? "winograd4" : "winograd2";
  schedule.row_step = m;
  const int64_t weights = Padded(g.in_channels) * Padded(g.out_channels) * (m + 2) * (m + 2);
  schedule.product_rows =
      weights > budgets.winograd_weights() ? TileBlock::kMostTiles : kGemmRowStep;
  const TileBlock block(schedule);
  schedule.band = m * std::max<int64_t>(block.tiles / CeilDiv(g.w.out, m), 1);
  schedule.scratch = block.points * (block.in_stride + block.out_stride) + block.in_size;
  schedule.cost = 3 * g.in_channels;
  schedule.split_channels = g.out_plane() < g.out_channels * m * m / 4;
  if (op.computing()) {
    schedule.weights =
        points_[m / 4].Get(op, block.points * g.in_channels * block.out_size,
                           [&](float* packed) { PackPoints(filter, block, packed); });
    schedule.is_reusable = true;
  }
  return true;
}

void WinogradConv::Compute(const Schedule& schedule, const float* bias, const Band& band) {
  const ops::WindowGeometry& g = schedule.geometry;
  const TileBlock block(schedule);
  const int m = block.m;
  const Columns share = ShareOfColumns(g.out_channels, band.part, band.parts);
  if (share.first == share.last) return;
  float* inputs = band.scratch;
  float* products = inputs + block.points * block.in_stride;
  float* zeros = products + block.points * block.out_stride;
  std::fill_n(zeros, block.in_size, 0);
  std::array<const float*, TileBlock::kMostTiles> tile_rows;
  for (int64_t i = 0; i < block.tiles; ++i) tile_rows[i] = inputs + i * block.in_size;

  const int64_t across = CeilDiv(g.w.out, m);
  const int64_t total = across * CeilDiv(band.rows.size(), m);
  const int64_t step =
      std::min(RoundUp(CeilDiv(total, CeilDiv(total, block.tiles)), 4), block.tiles);
  for (int64_t first = 0; first < total; first += step) {
    const int64_t count = std::min(step, total - first);
    std::array<const float*, 6> rows{};
    for (int64_t i = 0, x = first % across, y = first / across; i < count; ++i) {
      for (int row = 0; row < m + 2 && (i == 0 || x == 0); ++row) {
        const int64_t source = g.h.Source(band.rows.begin + y * m, row);
        rows[row] = source >= 0 && source < g.h.in ? band.in.Row(source) : nullptr;
      }
      WinogradInput({m, g.w.Source(x * m, 0), g.w.in, g.in_channels, g.in_channels}, rows.data(),
                    zeros, inputs + i * block.in_size, block.in_stride);
      if (++x == across) x = 0, ++y;
    }
    for (int64_t point = 0; point < block.points; ++point) {
      const int64_t run = point * block.in_stride;
      RunGemm({.rows = std::span(tile_rows).first(count),
               .runs = {&run, 1},
               .run_length = g.in_channels,
               .packed = schedule.weights + point * g.in_channels * block.out_size,
               .columns = block.out_size,
               .first_column = share.first,
               .last_column = share.last,
               .sink = {products + point * block.out_stride},
               .out_stride = block.out_size,
               .prefetch = band.prefetch});
    }
    for (int64_t i = 0, x = first % across, y = first / across; i < count; ++i) {
      WinogradOutput(
          {m, x * m, g.w.out, g.out_channels, share.last - share.first, band.rows.size() - y * m},
          products + i * block.out_size + share.first, block.out_stride, bias + share.first,
          band.sink.At(y * m * schedule.out_row_size() + share.first));
      if (++x == across) x = 0, ++y;
    }
  }
}

}  // namespace oarlock::simd
