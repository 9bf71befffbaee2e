#include "lite/ops/common/broadcast.h"

#include <algorithm>
#include <cstring>

#include "lite/ops/op_context.h"

namespace oarlock::ops {
namespace {

// The two innermost loops of a copy. Steps are in bytes.
struct Plane {
  int64_t rows, source_row, destination_row;
  int64_t columns, source_column, destination_column;
};

// Columns go in strips, so that a transposition reads from few cache lines at a time.
template <int64_t kSize>
void CopyPlane(Plane plane, const std::byte* source, std::byte* destination) {
  constexpr int64_t kLongRun = 8;
  if (plane.source_column == kSize && plane.destination_column == kSize &&
      plane.columns >= kLongRun) {
    for (int64_t row = 0; row < plane.rows; ++row) {
      std::memcpy(destination + row * plane.destination_row, source + row * plane.source_row,
                  plane.columns * kSize);
    }
    return;
  }
  const int64_t strip = plane.source_row == kSize && plane.source_column != 0 ? 16 : plane.columns;
  for (int64_t first = 0; first < plane.columns; first += strip) {
    const int64_t last = std::min(first + strip, plane.columns);
    for (int64_t row = 0; row < plane.rows; ++row) {
      const std::byte* from = source + row * plane.source_row;
      std::byte* to = destination + row * plane.destination_row;
      for (int64_t i = first; i < last; ++i) {
        std::memcpy(to + i * plane.destination_column, from + i * plane.source_column, kSize);
      }
    }
  }
}

// Whether both sides hold the elements of `shape` one after another.
bool AreDense(const Shape& shape, const Shape& source_strides, const Shape& destination_strides) {
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; stride *= shape[axis--]) {
    if (shape[axis] == 1) continue;
    if (source_strides[axis] != stride || destination_strides[axis] != stride) return false;
  }
  return true;
}

auto PlaneCopier(int64_t element_size) {
  if (element_size == 1) return &CopyPlane<1>;
  if (element_size == 2) return &CopyPlane<2>;
  return element_size == 4 ? &CopyPlane<4> : &CopyPlane<8>;
}

}  // namespace

Broadcast BroadcastShapes(const Shape& x, const Shape& y, int64_t axis) {
  if (x == y) return {x, y, x};
  const bool x_is_longer = x.rank() >= y.rank();
  const Shape& longer = x_is_longer ? x : y;
  const Shape& shorter = x_is_longer ? y : x;
  const int rank = longer.rank();
  const int64_t first = axis < 0 ? axis + 1 + rank - shorter.rank() : axis;
  Require(first >= 0 && first <= rank, "axis {} is out of range for rank {}", axis, rank);

  Shape padded = Shape::Filled(rank, 1);
  Shape out = longer;
  for (int i = 0; i < shorter.rank(); ++i) {
    if (shorter[i] == 1) continue;  // In old models, trailing ones may lie past the end.
    const int64_t at = first + i;
    Require(at < rank && (longer[at] == shorter[i] || longer[at] == 1),
            "the shapes {} and {} cannot be broadcast", x, y);
    out[at] = padded[at] = shorter[i];
  }
  return x_is_longer ? Broadcast{x, padded, out} : Broadcast{padded, y, out};
}

Shape BroadcastStrides(const Shape& from, const Shape& to) {
  Shape strides = Shape::Filled(to.rank(), 0);
  int64_t stride = 1;
  for (int i = from.rank() - 1, at = to.rank() - 1; i >= 0; --i, --at) {
    if (from[i] == 1) continue;
    Require(at >= 0 && from[i] == to[at], "the shape {} cannot be broadcast to {}", from, to);
    strides[at] = stride;
    stride *= from[i];
  }
  return strides;
}

StridedWalk::StridedWalk(const Shape& shape, std::initializer_list<Shape> strides)
    : size_(shape.size()) {
  const auto stride = [&](size_t operand, int axis) {
    return operand < strides.size() ? strides.begin()[operand][axis] : 0;
  };
  for (int axis = 0; axis < shape.rank() && size_ > 0; ++axis) {
    if (shape[axis] == 1) continue;
    bool merges = shape_.rank() > 0;
    for (int k = 0; merges && k < kMaxOperands; ++k) {
      merges = strides_[k].back() == stride(k, axis) * shape[axis];
    }
    if (!merges) {
      shape_.push_back(1);
      for (Shape& merged : strides_) merged.push_back(0);
    }
    const int last = shape_.rank() - 1;
    shape_[last] *= shape[axis];
    for (int k = 0; k < kMaxOperands; ++k) strides_[k][last] = stride(k, axis);
  }
  if (shape_.rank() == 0) {
    shape_ = {size_};
    strides_.fill({0});
  }
}

void StridedWalk::Next() {
  position_ += length();
  for (int axis = shape_.rank() - 2; axis >= 0; --axis) {
    const bool carries = ++index_[axis] == shape_[axis];
    const int64_t move = carries ? 1 - shape_[axis] : 1;
    for (int k = 0; k < kMaxOperands; ++k) offsets_[k] += move * strides_[k][axis];
    if (!carries) return;
    index_[axis] = 0;
  }
}

void CopyStrided(DataType dtype, const Shape& shape, const void* source,
                 const Shape& source_strides, void* destination, const Shape& destination_strides) {
  const int64_t count = shape.size();
  if (count == 0) return;
  const auto size = static_cast<int64_t>(SizeOf(dtype));
  // Setting up the walks would take longer than the small copies in a loop's body do.
  if (AreDense(shape, source_strides, destination_strides)) {
    std::memmove(destination, source, count * size);
    return;
  }
  const StridedWalk merged(shape, {source_strides, destination_strides});
  const Shape& from = merged.strides(0);
  const Shape& to = merged.strides(1);
  Shape planes = merged.shape();
  const int last = planes.rank() - 1;
  Plane plane{1, 0, 0, planes[last], from[last] * size, to[last] * size};
  planes[last] = 1;
  if (last > 0) {
    // Rows run along the axis on which the source is dense, if it has one.
    const auto row = std::find(from.begin(), from.begin() + last - 1, 1) - from.begin();
    plane.rows = planes[row];
    plane.source_row = from[row] * size;
    plane.destination_row = to[row] * size;
    planes[row] = 1;
  }
  const auto copy = PlaneCopier(size);
  for (StridedWalk walk(planes, {from, to}); !walk.done(); walk.Next()) {
    for (int64_t i = 0; i < walk.length(); ++i) {
      copy(plane,
           static_cast<const std::byte*>(source) + (walk.offset(0) + i * walk.step(0)) * size,
           static_cast<std::byte*>(destination) + (walk.offset(1) + i * walk.step(1)) * size);
    }
  }
}

void CopyStrided(const Shape& shape, const void* source, const Shape& source_strides, Tensor& out) {
  CopyStrided(out.dtype, shape, source, source_strides, out.bytes, shape.Strides());
}

void CopySlices(const Tensor& x, std::span<const int64_t> offsets, int64_t width, Tensor& out) {
  const size_t size = SizeOf(x.dtype);
  const auto* source = static_cast<const std::byte*>(x.bytes);
  auto* destination = static_cast<std::byte*>(out.bytes);
  for (const int64_t offset : offsets) {
    destination = std::copy_n(source + offset * size, width * size, destination);
  }
}

}  // namespace oarlock::ops
