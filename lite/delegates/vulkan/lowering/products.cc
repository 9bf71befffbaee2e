#include "lite/delegates/vulkan/lowering/products.h"

#include <algorithm>
#include <cmath>

namespace oarlock::vulkan {
namespace {

constexpr int kMostThinRows = 4;
constexpr int kThinColumns = 32;  // As in thin_product.comp.

struct Choice {
  int tile = 0;
  int64_t parts = 1;
  int64_t part_depth = 0;
  double cycles = INFINITY;
};

int64_t LayerCount(const ProductParams& params) {
  return int64_t{params.layers[0]} * params.layers[1] * params.layers[2];
}

int64_t TileCount(const ProductParams& params, const Tile& tile) {
  return DivideUp(params.rows, tile.rows) * DivideUp(params.columns, tile.columns) *
         LayerCount(params);
}

// A small product is bound by the latency of its loads, which only more groups hide, and a large
// one by arithmetic, which large tiles do best.
double EstimateCycles(const ProductParams& params, const Tile& tile, const Choice& choice,
                      int units) {
  constexpr double kLatency = 700;
  constexpr double kSecondDispatch = 5000;
  const double outputs = tile.rows * tile.columns;
  const double loaded = (tile.rows + tile.columns) * tile.depth;
  const double turn =
      tile.kind == Tile::kCooperative
          ? outputs * tile.depth / 600 + loaded / 24
          : outputs * tile.depth / 110 + loaded / (tile.kind == Tile::kGathering ? 4 : 12);
  const double resident = std::clamp(8192 / outputs * 2, 1.0, 6.0);
  const double groups =
      std::ceil(static_cast<double>(TileCount(params, tile) * choice.parts) / units);
  const double waves = std::ceil(groups / resident);
  const double turns = static_cast<double>(DivideUp(choice.part_depth, tile.depth));
  double cycles = turns * std::max(waves * kLatency, groups * turn) + waves * 2 * kLatency +
                  groups * outputs / 4;
  if (choice.parts > 1) {
    const double results = static_cast<double>(LayerCount(params)) * params.rows * params.columns;
    cycles += kSecondDispatch + static_cast<double>(choice.parts) * (results / units / 4 + 100);
  }
  return cycles;
}

Choice Choose(const ProductParams& params, const Target& target, bool is_packed) {
  const auto takes_it = [&](int index) {
    return (target.tiles[index].kind != Tile::kGathering) == is_packed;
  };
  const int favoured = target.favoured_tile;
  Choice best;
  for (int index = 0; index < std::ssize(target.tiles); ++index) {
    const Tile& tile = target.tiles[index];
    if (!takes_it(index) || (favoured >= 0 && index != favoured && takes_it(favoured))) continue;
    for (const int wanted : {1, 2, 3, 4, 6, 8, 12, 16, 24, 32}) {
      if (target.favoured_parts > 0 && wanted != target.favoured_parts) continue;
      Choice choice{index};
      choice.part_depth = DivideUp(DivideUp(params.depth, wanted), tile.depth) * tile.depth;
      choice.parts = DivideUp(params.depth, choice.part_depth);
      choice.cycles = EstimateCycles(params, tile, choice, target.units);
      if (choice.cycles < best.cycles) best = choice;
    }
  }
  return best;
}

bool IsThin(const ProductParams& params) {
  const Window& window = params.window;
  return params.rows <= kMostThinRows && params.channels == params.depth &&
         window.padding == ivec2{0, 0} && window.stride == ivec2{1, 1} &&
         window.source_size == params.positions;
}

}  // namespace

ProductParams PlainProduct(int64_t rows, int64_t columns, int64_t channels) {
  return {.window = {.kernel = {1, 1}, .stride = {1, 1}, .dilation = {1, 1}},
          .layers = {1, 1, 1},
          .scale = {1, 1, 1, 1},
          .rows = Narrow(rows),
          .columns = Narrow(columns),
          .channels = Narrow(channels),
          .depth = Narrow(channels)};
}

Work Multiply(Builder& builder, Work work, ProductParams params) {
  const Place& left = work.operands[0].place.value();
  const bool is_packed = left.is_vector != 0 && (left.is_wide == 0 || !builder.target().halves) &&
                         params.channels % 4 == 0;
  Choice choice{.part_depth = params.depth};
  if (IsThin(params)) {
    work.pipeline = kThinProduct;
    work.group_count = params.rows * DivideUp(params.columns, kThinColumns) * LayerCount(params);
  } else {
    choice = Choose(params, builder.target(), is_packed);
    work.pipeline = kFirstTile + choice.tile;
    work.group_count = TileCount(params, builder.target().tiles[choice.tile]) * choice.parts;
  }
  params.parts = Narrow(choice.parts);
  params.part_depth = Narrow(choice.part_depth);
  work.SetParams(params);
  if (choice.parts == 1) return work;

  const int64_t part_stride = WholeVectors(work.shape.size());
  const int memory =
      builder.NewTensor({choice.parts, part_stride}, {0, 1}, /*is_wide=*/true).memory;
  const View first = DenseView(memory, work.shape, work.order);
  Place place = builder.PlaceOf(first, work.coordinates, work.has_whole_vectors);
  place.outer_strides[0] = Narrow(part_stride);
  builder.Emit(work, memory, place);
  Work sum = Builder::Elementwise(first, params.parts, part_stride);
  sum.order = work.order;
  return sum;
}

View PackedIfWorthIt(Builder& builder, const View& view, const Coordinates& coordinates,
                     const Shape& order) {
  const int64_t channels = Extent(view.shape, coordinates.back());
  const bool is_worth_it = channels % 4 == 0 && channels >= 8 &&
                           view.shape.size() > kMostThinRows * channels &&
                           !builder.IsPacked(view, coordinates);
  return is_worth_it || !Fits(view, coordinates) ? builder.Copy(view, order) : view;
}

}  // namespace oarlock::vulkan
