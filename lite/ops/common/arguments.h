// Reading the arguments that many tensor ops have in common.
//
// An attribute that the file gives as a variable is an input with the attribute's name.
#pragma once

#include <bitset>
#include <string_view>

#include "lite/ops/op_context.h"

namespace oarlock::ops {

// The values of all the tensors in the slot `name`, or else those of the attribute.
Ints IntsArgument(OpContext& op, Name name);
// The one value of the input `slot`, or else the attribute.
int64_t IntArgument(OpContext& op, Name slot, Name attr, int64_t fallback);
double FloatArgument(OpContext& op, Name slot, Name attr, double fallback);
// The type that an attribute names; `fallback` if it is absent or negative.
DataType TypeAttr(const OpContext& op, Name name, DataType fallback);
// The same, for positions: int64 unless the attribute says int32.
DataType IndexTypeAttr(const OpContext& op, Name name);

// `shape`, except that models from before Paddle 2.5, whose nodes have the attribute
// scalar_as_vector, get [1] for [].
inline Shape ResultShape(const OpContext& op, const Shape& shape) {
  return shape.rank() == 0 && op.Attr<bool>("scalar_as_vector", false) ? Shape{1} : shape;
}

inline Shape AtLeastVector(const Shape& shape) { return shape.rank() == 0 ? Shape{1} : shape; }

// A set of axes. A 0-D tensor has the axes 0 and -1, as in Paddle.
using AxisSet = std::bitset<kMaxRank>;
AxisSet NormalizeAxes(Ints axes, int rank);
// `shape` without `axes`, or with 1 for each of them if `keep`.
Shape DropAxes(const Shape& shape, AxisSet axes, bool keep = false);

// A shape seen as [outer, length, inner] around one axis. A 0-D shape counts as [1].
struct AroundAxis {
  AroundAxis(const Shape& shape, int64_t any_axis);
  // The rows along the axis: how many there are, and the offset of each one's first element.
  int64_t rows() const { return outer * inner; }
  int64_t RowStart(int64_t row) const { return row / inner * length * inner + row % inner; }

  int axis;
  int64_t outer;
  int64_t length;
  int64_t inner;
};

// The values of an integer tensor.
Ints Indices(OpContext& op, const Tensor& tensor);
// Brings an index in [-length, length) into [0, length).
inline int64_t NormalizeIndex(int64_t index, int64_t length) {
  Require(index >= -length && index < length, "index {} is out of range for a dimension of {}",
          index, length);
  return index < 0 ? index + length : index;
}

// The elements of an attribute that holds numbers or bools, in scratch memory.
Tensor AttributeElements(OpContext& op, ir::Attribute attribute);
// Those of the attribute `values`.
Tensor StoredValues(OpContext& op);

// An empty tensor array is also an empty tensor, and the run alone knows an array's members.
bool IsArray(const OpContext& op, const Tensor& tensor);
Tensor ViewOf(const Constant& member);

}  // namespace oarlock::ops
