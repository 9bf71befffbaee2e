// Broadcasting, and walking or copying tensors by strides. Strides count elements.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "lite/core/tensor.h"

namespace oarlock::ops {

struct Broadcast {
  Shape x;  // Both operands, padded with ones to the rank of the result.
  Shape y;
  Shape out;
};

// Paddle's rule: the operand of lower rank starts at `axis` of the other; with -1 their ends meet.
// Shapes that do not fit are an Error.
Broadcast BroadcastShapes(const Shape& x, const Shape& y, int64_t axis = -1);

// The strides with which a dense tensor of shape `from` is read as one of shape `to`: 0 where it
// repeats. Their ends meet. Shapes that do not fit are an Error.
Shape BroadcastStrides(const Shape& from, const Shape& to);

// Visits a shape in row-major order, a run at a time, and follows up to three operands by their
// strides. Axes are merged where all operands allow it, so runs are as long as they can be.
//
//   for (StridedWalk walk(shape, {strides}); !walk.done(); walk.Next())
//     for (int64_t i = 0; i < walk.length(); ++i)
//       dense[walk.position() + i] = x[walk.offset(0) + i * walk.step(0)];
class StridedWalk {
 public:
  static constexpr int kMaxOperands = 3;

  StridedWalk(const Shape& shape, std::initializer_list<Shape> strides);

  bool done() const { return position_ == size_; }
  int64_t position() const { return position_; }
  int64_t length() const { return shape_.back(); }
  int64_t offset(int operand) const { return offsets_[operand]; }
  int64_t step(int operand) const { return strides_[operand].back(); }
  void Next();

  // After merging. The rank is at least 1.
  const Shape& shape() const { return shape_; }
  const Shape& strides(int operand) const { return strides_[operand]; }

 private:
  Shape shape_;
  std::array<int64_t, kMaxRank> index_{};
  std::array<Shape, kMaxOperands> strides_;
  std::array<int64_t, kMaxOperands> offsets_{};
  int64_t position_ = 0;
  int64_t size_;
};

// The address of an element.
inline std::byte* At(const Tensor& tensor, int64_t offset) {
  return static_cast<std::byte*>(tensor.bytes) +
         offset * static_cast<int64_t>(SizeOf(tensor.dtype));
}

// Copies the elements of `shape`. Strides may be negative, and those of the source 0.
void CopyStrided(DataType dtype, const Shape& shape, const void* source,
                 const Shape& source_strides, void* destination, const Shape& destination_strides);

// Fills the whole of `out`, whose elements are read as `shape`, from a strided source.
void CopyStrided(const Shape& shape, const void* source, const Shape& source_strides, Tensor& out);

// Fills `out` with the runs of `width` elements that start at `offsets` in `x`.
void CopySlices(const Tensor& x, std::span<const int64_t> offsets, int64_t width, Tensor& out);

}  // namespace oarlock::ops
