#include "lite/delegates/vulkan/lowering/view.h"

#include <algorithm>
#include <numeric>

namespace oarlock::vulkan {

View View::Permuted(const Shape& order) const {
  View view{memory, offset};
  for (const int64_t axis : order) {
    view.shape.push_back(shape[axis]);
    view.strides.push_back(strides[axis]);
  }
  return view;
}

View View::Broadcast(const Shape& to) const {
  View view{memory, offset, to, Shape::Filled(to.rank(), 0)};
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1) view.strides[axis + to.rank() - rank()] = strides[axis];
  }
  return view;
}

View View::Sliced(int axis, int64_t start, int64_t count, int64_t step) const {
  View view = *this;
  view.offset += start * strides[axis];
  view.shape[axis] = count;
  view.strides[axis] *= step;
  return view;
}

std::optional<View> View::Reshaped(const Shape& to) const {
  View view{memory, offset, to, Shape::Filled(to.rank(), 0)};
  // From the last axis on, the old ones merge into a run, which the new ones use up.
  int64_t run = 1;
  int64_t stride = 0;
  for (int old = rank(), axis = to.rank() - 1; axis >= 0; --axis) {
    while (run % to[axis] != 0) {
      if (shape[--old] == 1) continue;
      if (run == 1) stride = strides[old];
      if (strides[old] != stride * run) return std::nullopt;
      run *= shape[old];
    }
    view.strides[axis] = stride;
    stride *= to[axis];
    run /= to[axis];
  }
  return view;
}

bool View::IsIrregular() const {
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] <= 0) return true;
  }
  return false;
}

Shape View::Order() const {
  Shape order = RowMajor(rank());
  if (IsIrregular()) return order;
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) {
    return shape[axis] == 1 ? INT64_MAX : strides[axis];
  });
  return order;
}

Shape RowMajor(int rank) {
  Shape order = Shape::Filled(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

View DenseView(int memory, const Shape& shape, const Shape& order) {
  View view{memory, 0, shape, shape};
  int64_t stride = 1;
  for (int i = order.rank() - 1; i >= 0; --i) {
    view.strides[order[i]] = stride;
    stride *= shape[order[i]];
  }
  return view;
}

std::optional<int64_t> MergedStride(const View& view, const Shape& axes) {
  const int64_t extent = Extent(view.shape, axes);
  const std::optional<View> merged = view.Permuted(axes).Reshaped({extent});
  if (!merged) return std::nullopt;
  return merged->strides[0];
}

bool Fits(const View& view, const Coordinates& coordinates) {
  return std::ranges::all_of(
      coordinates, [&](const Shape& axes) { return MergedStride(view, axes).has_value(); });
}

Coordinates MergeAxes(std::span<const View> views, const Shape& axes) {
  Coordinates coordinates;
  for (const int64_t axis : axes) {
    if (views[0].shape[axis] == 1) continue;
    const auto continues = [&](const View& view) {
      return view.strides[coordinates.back().back()] == view.strides[axis] * view.shape[axis];
    };
    if (coordinates.empty() || !std::ranges::all_of(views, continues)) coordinates.emplace_back();
    coordinates.back().push_back(axis);
  }
  return coordinates;
}

Coordinates Padded(Coordinates coordinates, size_t count) {
  while (coordinates.size() < count) coordinates.emplace(coordinates.begin());
  return coordinates;
}

int64_t Extent(const Shape& shape, const Shape& axes) {
  int64_t extent = 1;
  for (const int64_t axis : axes) extent *= shape[axis];
  return extent;
}

}  // namespace oarlock::vulkan
