// Tensors on the device. Any order of axes, slice or broadcast is a view, and copies nothing.
#pragma once

#include <optional>
#include <vector>

#include "lite/core/shape.h"
#include "lite/ops/tensors/geometry.h"

namespace oarlock::vulkan {

struct View {
  int memory = -1;     // An index into Program::memories.
  int64_t offset = 0;  // In elements, as the strides are.
  Shape shape;
  Shape strides;

  int rank() const { return shape.rank(); }
  // Axis i of the result is axis order[i].
  View Permuted(const Shape& order) const;
  // `to` may have a higher rank. Their ends meet.
  View Broadcast(const Shape& to) const;
  // `count` elements along one axis, `step` apart.
  View Sliced(int axis, int64_t start, int64_t count, int64_t step = 1) const;
  // The same elements in row-major order under another shape, if strides can say that.
  std::optional<View> Reshaped(const Shape& to) const;

  // Whether an axis repeats its elements, or runs backwards.
  bool IsIrregular() const;
  // The axes from the slowest in memory to the fastest.
  Shape Order() const;
};

// The order of a row-major tensor.
Shape RowMajor(int rank);
// That of an NCHW image whose channels are last in memory.
inline const Shape kChannelsLast = {0, 2, 3, 1};

// A dense view whose axes lie in `order`.
View DenseView(int memory, const Shape& shape, const Shape& order);

// For each coordinate of a shader, the axes that it runs through, from the slowest. The last
// coordinate is that of a vector's lanes. An axis of one element may be left out.
using Coordinates = std::vector<Shape>;

// The stride of a coordinate, if one stride can serve its axes. It is 0 for a single element.
std::optional<int64_t> MergedStride(const View& view, const Shape& axes);
bool Fits(const View& view, const Coordinates& coordinates);
// As few coordinates as all the `views` allow, for `axes` in that order.
Coordinates MergeAxes(std::span<const View> views, const Shape& axes);
// Puts coordinates without axes in front, until there are `count`.
Coordinates Padded(Coordinates coordinates, size_t count);
int64_t Extent(const Shape& shape, const Shape& axes);

}  // namespace oarlock::vulkan
