// The shape rules of the ops that only move elements, for every kernel that computes one. Each
// reads the node's attributes and its other inputs from `op`, and takes the shape of its data as
// `x`.
#pragma once

#include "lite/ops/op_context.h"

namespace oarlock::ops {

// A dimension of -1 takes what is left, and a dimension of 0 copies the input's.
Shape ResolveDims(const Shape& x, const Shape& wanted);

// For reshape2, squeeze2, unsqueeze2, flatten2 and flatten_contiguous_range.
Shape ReshapedShape(OpContext& op, const Shape& x);

// For expand_v2.
Shape ExpandedShape(OpContext& op, const Shape& x);
// For tile: how often each axis repeats. The rank is at least that of `x`.
Shape TileRepeats(OpContext& op, const Shape& x);
// For roll with axes: how far each axis moves forward, below its dimension. `x` is not empty.
Shape RollMoves(OpContext& op, const Shape& x);

// Along each axis, `counts` elements that lie `steps` apart, from `starts` on.
struct Selection {
  explicit Selection(const Shape& whole)
      : starts(Shape::Filled(whole.rank(), 0)),
        steps(Shape::Filled(whole.rank(), 1)),
        counts(whole),
        out(whole) {}

  Shape starts;
  Shape steps;
  Shape counts;
  Shape out;  // The result's shape, which may lack some axes of one element.
};
// For slice and strided_slice of a tensor that is no array.
Selection SliceSelection(OpContext& op, const Shape& x);
// For one output of split, unstack or unbind.
Selection PartSelection(OpContext& op, const Shape& x, int64_t output);

// For gather and index_select.
struct Gathering {
  int axis;
  Shape out;
};
Gathering GatheringOf(OpContext& op, const Shape& x);

// For pad, pad2d and pad3d. Negative amounts crop.
struct Padding {
  enum Mode : uint8_t { kConstant, kReflect, kEdge, kCircular };

  // Which input index an index outside the axis repeats.
  int64_t Source(int64_t index, int64_t dim) const {
    if (mode == kReflect) return index < 0 ? -index : 2 * (dim - 1) - index;
    if (mode == kEdge) return index < 0 ? 0 : dim - 1;
    return (index % dim + dim) % dim;
  }

  Mode mode;
  double value;  // Known only when computing.
  Shape before;
  Shape after;
  Shape out;
};
Padding PaddingOf(OpContext& op, const Shape& x);

}  // namespace oarlock::ops
