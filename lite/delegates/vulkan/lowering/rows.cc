#include "lite/delegates/vulkan/lowering/rows.h"

#include <algorithm>
#include <bit>

namespace oarlock::vulkan {
namespace {

// A tensor as RowParams wants it: two coordinates that name a row, and two within it.
struct Rows {
  Rows(Builder& builder, const View& x, ops::AxisSet axes) : view(x) {
    Shape order = x.Order();
    Shape kept;
    Shape reduced;
    for (const int64_t axis : order) (axes[axis] ? reduced : kept).push_back(axis);
    const auto merged = [&](const Shape& some) { return Padded(MergeAxes({&view, 1}, some), 2); };
    if (x.IsIrregular() || merged(kept).size() > 2 || merged(reduced).size() > 2) {
      std::ranges::stable_partition(order, [&](int64_t axis) { return !axes[axis]; });
      view = builder.Copy(x, order);
    }
    coordinates = merged(kept);
    for (const Shape& coordinate : merged(reduced)) coordinates.push_back(coordinate);
    count = Extent(x.shape, kept);
    length = Extent(x.shape, reduced);
    place = builder.PlaceOf(view, coordinates, /*has_whole_vectors=*/false);
    are_neighbours = count > 1 && (length == 1 || place.strides[1] < place.strides[3]);
  }

  // Rows that are neighbours share a group in any case, so that a load reads a whole cache line.
  int RowsInGroup(int64_t part_length) const {
    constexpr int64_t kElementsForThread = 4;
    constexpr int64_t kLine = 16;
    const auto ceiling = [](int64_t n) {
      return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(n)));
    };
    const int64_t slices = ceiling(DivideUp(part_length, kElementsForThread));
    const int64_t rows = std::max<int64_t>(kGroupThreads / slices, are_neighbours ? kLine : 1);
    return static_cast<int>(std::min(rows, ceiling(count)));
  }

  Work Start(int pipeline, std::string_view name, const Shape& shape, int function, int64_t parts,
             float epsilon) const {
    const int64_t part_length = DivideUp(length, parts);
    RowParams params{.function = function,
                     .rows_in_group = RowsInGroup(part_length),
                     .rows_are_neighbours = are_neighbours ? 1 : 0,
                     .epsilon = epsilon,
                     .parts = Narrow(parts),
                     .part_length = Narrow(part_length)};
    for (int i = 0; i < 4; ++i) params.source_dims[i] = Narrow(Extent(view.shape, coordinates[i]));
    Work work{pipeline, name, shape, view.Order(), coordinates, {{view, place}}};
    work.group_count = DivideUp(count, params.rows_in_group) * parts;
    work.has_whole_vectors = false;
    work.SetParams(params);
    return work;
  }

  View view;
  Coordinates coordinates;
  Place place;
  int64_t count;
  int64_t length;
  bool are_neighbours;
};

// Long rows that would keep few of the device's units busy are first reduced in parts.
int64_t CountParts(const Rows& rows, const Target& target) {
  constexpr int64_t kLongestForThread = 64;
  constexpr int64_t kElementsOfPart = 16;
  const int64_t in_group = rows.RowsInGroup(rows.length);
  const int64_t for_thread = DivideUp(rows.length, kGroupThreads / in_group);
  if (for_thread <= kLongestForThread) return 1;
  const int64_t to_fill = 8 * target.units / DivideUp(rows.count, in_group);
  return std::clamp<int64_t>(to_fill, 1, for_thread / kElementsOfPart);
}

}  // namespace

Work Reduce(Builder& builder, const View& x, ops::AxisSet axes, int function) {
  const Rows rows(builder, x, axes);
  const int64_t parts = function >= kIndexOfLargest ? 1 : CountParts(rows, builder.target());
  Shape shape = ops::DropAxes(x.shape, axes, /*keep=*/true);
  Shape part_axes;
  if (parts > 1) {
    part_axes = {rows.coordinates[3].back()};
    shape[part_axes[0]] = parts;
  }
  Work work = rows.Start(kReduce, "reduce", shape, function, parts, 0);
  work.coordinates = {{}, part_axes, rows.coordinates[0], rows.coordinates[1]};
  if (parts == 1) return work;
  return Reduce(builder, builder.Store(std::move(work), /*is_wide=*/true), axes, function);
}

Work Mean(Builder& builder, const View& x, ops::AxisSet axes) {
  Work work = Reduce(builder, x, axes, kSum);
  const int64_t count = x.shape.size() / work.shape.size();
  builder.Apply(work, WithNumber(kDivide, static_cast<float>(count)));
  return work;
}

Work Normalize(Builder& builder, const View& x, ops::AxisSet axes, int function, float epsilon) {
  return Rows(builder, x, axes)
      .Start(kNormalize, function <= kLogSoftmax ? "softmax" : "norm", x.shape, function, 1,
             epsilon);
}

}  // namespace oarlock::vulkan
