// Ops that reorder or repeat the elements of a tensor.
#include <algorithm>
#include <cstring>

#include "lite/ops/common/arguments.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/families.h"
#include "lite/ops/tensors/geometry.h"

namespace oarlock::ops {
namespace {

Shape PadWithOnes(Shape shape, int rank) {
  while (shape.rank() < rank) shape.Insert(0, 1);
  return shape;
}

void Transpose(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Shape order(op.IntsAttr("axis"));
  Require(order.rank() == x.rank() &&
              static_cast<int>(NormalizeAxes(order.dims(), x.rank()).count()) == x.rank(),
          "{} is not an order of {} axes", order, x.rank());
  const Shape dense = x.shape.Strides();
  Shape shape;
  Shape strides;
  for (const int64_t axis : order) {
    shape.push_back(x.shape[NormalizeAxis(axis, x.rank())]);
    strides.push_back(dense[NormalizeAxis(axis, x.rank())]);
  }
  Tensor& out = op.Output("Out", x.dtype, shape);
  if (op.computing()) CopyStrided(shape, x.bytes, strides, out);
}

void ExpandTo(OpContext& op, const Tensor& x, const Shape& shape) {
  Tensor& out = op.Output("Out", x.dtype, shape);
  const Shape strides = BroadcastStrides(x.shape, shape);
  if (op.computing()) CopyStrided(shape, x.bytes, strides, out);
}

// A dimension of -1 keeps the input's.
Shape WithOpenDims(const Shape& x, Shape shape) {
  const int added = shape.rank() - x.rank();
  Require(added >= 0, "the shape {} has fewer dimensions than the input", shape);
  for (int i = 0; i < x.rank(); ++i) {
    if (shape[added + i] == -1) shape[added + i] = x[i];
  }
  return shape;
}

void Expand(OpContext& op) {
  const Tensor& x = op.Input("X");
  ExpandTo(op, x, ExpandedShape(op, x.shape));
}

void ExpandAs(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor* y = op.OptionalInput("Y");
  ExpandTo(op, x,
           WithOpenDims(x.shape, y != nullptr ? y->shape : Shape(op.IntsAttr("target_shape"))));
}

void TileBy(OpContext& op, const Tensor& x, const Shape& times) {
  Shape filled = PadWithOnes(x.shape, times.rank());
  Shape shape = filled;
  for (int i = 0; i < shape.rank(); ++i) shape[i] = CheckedMul(shape[i], times[i]);
  Tensor& out = op.Output("Out", x.dtype, shape);
  if (!op.computing() || out.size() == 0) return;
  // The input goes into one corner, which then grows along each axis in turn.
  const Shape strides = shape.Strides();
  CopyStrided(x.dtype, filled, x.bytes, filled.Strides(), out.bytes, strides);
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (times[axis] == 1) continue;
    const int64_t block = filled[axis] * strides[axis];
    const auto extend = [&](const Shape& outer, int64_t copies, int64_t inner) {
      Shape result = outer.Slice(0, axis);
      result.push_back(copies);
      result.push_back(inner);
      return result;
    };
    CopyStrided(x.dtype, extend(filled, times[axis] - 1, block), out.bytes, extend(strides, 0, 1),
                At(out, block), extend(strides, block, 1));
  }
}

void Tile(OpContext& op) {
  const Tensor& x = op.Input("X");
  TileBy(op, x, TileRepeats(op, x.shape));
}

// Fluid's expand_as repeats dimensions of any size, as tile does.
void FluidExpandAs(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor& target = op.Input("target_tensor");
  RequireRank(target, x.rank(), "target_tensor");
  Shape times = target.shape;
  for (int i = 0; i < x.rank(); ++i) {
    Require(x.shape[i] > 0 && times[i] % x.shape[i] == 0, "{} is not a multiple of {}",
            target.shape, x.shape);
    times[i] /= x.shape[i];
  }
  TileBy(op, x, times);
}

void Meshgrid(OpContext& op) {
  const TensorList inputs = op.Inputs("X");
  Shape shape;
  for (const Tensor& x : inputs) {
    Require(x.rank() <= 1, "the inputs must be vectors");
    shape.push_back(x.size());
  }
  for (int i = 0; i < shape.rank(); ++i) {
    Tensor& out = op.Output("Out", inputs[i].dtype, shape, i);
    Shape strides = Shape::Filled(shape.rank(), 0);
    strides[i] = 1;
    if (op.computing()) CopyStrided(shape, inputs[i].bytes, strides, out);
  }
}

void Flip(OpContext& op) {
  const Tensor& x = op.Input("X");
  if (IsArray(op, x)) {
    TensorArray& flipped = op.Output("Out", x.dtype, x.shape).members;
    for (int64_t i = std::ssize(x.members); i-- > 0;) flipped.push_back(x.members[i]);
    return;
  }
  const AxisSet axes = NormalizeAxes(IntsArgument(op, "axis"), x.rank());
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!op.computing() || x.size() == 0) return;
  Shape strides = x.shape.Strides();
  int64_t first = 0;
  for (int i = 0; i < x.rank(); ++i) {
    if (!axes[i]) continue;
    first += (x.shape[i] - 1) * strides[i];
    strides[i] = -strides[i];
  }
  CopyStrided(x.shape, At(x, first), strides, out);
}

// Without axes, the tensor rolls as one vector.
void Roll(OpContext& op) {
  const Tensor& x = op.Input("X");
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!op.computing() || x.size() == 0) return;
  const Shape shape = op.IntsAttr("axis").empty() ? Shape{x.size()} : AtLeastVector(x.shape);
  const Shape moves = RollMoves(op, shape);
  // Each axis has a part that wraps around and a part that does not.
  const Shape strides = shape.Strides();
  for (int wrapped = 0; wrapped < 1 << shape.rank(); ++wrapped) {
    Shape part = shape;
    int64_t from = 0;
    int64_t to = 0;
    for (int i = 0; i < shape.rank(); ++i) {
      const bool wraps = (wrapped >> i & 1) != 0;
      part[i] = wraps ? moves[i] : shape[i] - moves[i];
      (wraps ? from : to) += (wraps ? shape[i] - moves[i] : moves[i]) * strides[i];
    }
    if (part.size() > 0) CopyStrided(x.dtype, part, At(x, from), strides, At(out, to), strides);
  }
}

void RepeatInterleave(OpContext& op) {
  const Tensor& x = op.Input("X");
  const AroundAxis around(x.shape, op.Attr<int>("dim", 0));
  const Tensor* tensor = op.OptionalInput("RepeatsTensor");
  const Ints repeats = tensor != nullptr ? Indices(op, *tensor) : op.IntsAttr("Repeats");
  Require(repeats.size() == 1 || std::ssize(repeats) == around.length,
          "{} repeats are given for a dimension of {}", repeats.size(), around.length);
  int64_t total = 0;
  for (const int64_t count : repeats) {
    Require(count >= 0, "an element cannot be repeated {} times", count);
    total = CheckedAdd(total, count);
  }
  Shape shape = AtLeastVector(x.shape);
  shape[around.axis] = repeats.size() == 1 ? CheckedMul(total, around.length) : total;
  Tensor& out = op.Output("Out", x.dtype, shape);
  if (!op.computing() || out.size() == 0) return;
  const int64_t inner = around.inner;
  for (int64_t i = 0, at = 0; i < around.length; ++i) {
    const int64_t count = repeats[repeats.size() == 1 ? 0 : i];
    CopyStrided(x.dtype, {around.outer, count, inner}, At(x, i * inner),
                {around.length * inner, 0, 1}, At(out, at * inner),
                {shape[around.axis] * inner, inner, 1});
    at += count;
  }
}

void Triangle(OpContext& op) {
  const Tensor& x = op.Input("X");
  Require(x.rank() >= 2, "X must hold matrices");
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!op.computing() || x.size() == 0) return;
  const int64_t rows = x.shape[x.rank() - 2];
  const int64_t columns = x.shape.back();
  const bool lower = op.Attr<bool>("lower", false);
  const int64_t diagonal = op.Attr<int>("diagonal", 0);
  std::memcpy(out.bytes, x.bytes, x.byte_size());
  for (int64_t row = 0; row < x.size() / columns; ++row) {
    const int64_t edge = std::clamp<int64_t>(row % rows + diagonal + lower, 0, columns);
    std::fill(At(out, row * columns + (lower ? edge : 0)),
              At(out, row * columns + (lower ? columns : edge)), std::byte{0});
  }
}

// The two axes give way to a last one, along their diagonal. A positive offset lies above it.
void Diagonal(OpContext& op) {
  const Tensor& x = op.Input("Input");
  const int rows = NormalizeAxis(op.Attr<int>("axis1", 0), x.rank());
  const int columns = NormalizeAxis(op.Attr<int>("axis2", 1), x.rank());
  Require(rows != columns, "axis1 and axis2 are the same axis");
  const int64_t offset = op.Attr<int>("offset", 0);
  const int64_t first_row = std::max<int64_t>(-offset, 0);
  const int64_t first_column = std::max<int64_t>(offset, 0);
  const AxisSet both = AxisSet().set(rows).set(columns);
  Shape shape = DropAxes(x.shape, both);
  shape.push_back(
      std::max<int64_t>(std::min(x.shape[rows] - first_row, x.shape[columns] - first_column), 0));
  Tensor& out = op.Output("Out", x.dtype, shape);
  if (!op.computing() || out.size() == 0) return;
  const Shape dense = x.shape.Strides();
  Shape strides = DropAxes(dense, both);
  strides.push_back(dense[rows] + dense[columns]);
  CopyStrided(shape, At(x, first_row * dense[rows] + first_column * dense[columns]), strides, out);
}

void DiagonalTypes(TypeContext& op) {
  op.AllOutputs({op.main().dtype, RankPlus(op.main().rank, -1)});
}

void TransposeTypes(TypeContext& op) {
  op.AllOutputs({op.main().dtype, RankPlus(0, std::ssize(op.IntsAttr("axis")))});
}

void ExpandTypes(TypeContext& op) {
  op.AllOutputs(
      {op.main().dtype, RankPlus(0, op.CountFrom("Shape", "expand_shapes_tensor", "shape"))});
}

void ExpandAsTypes(TypeContext& op) {
  const Rank rank = RankPlus(0, std::ssize(op.IntsAttr("target_shape")));
  op.AllOutputs({op.main().dtype, op.Has("Y") ? op.Input("Y").rank : rank});
}

void OutputTiled(TypeContext& op, Length repeats) {
  op.AllOutputs({op.main().dtype, LargerRank(op.main().rank, RankPlus(0, repeats))});
}

void TileTypes(TypeContext& op) {
  const bool own_slots = op.Has("RepeatTimes") || op.Has("repeat_times_tensor");
  OutputTiled(op, own_slots ? op.CountFrom("RepeatTimes", "repeat_times_tensor", "")
                            : op.ArgumentCount("repeat_times"));
}

void MeshgridTypes(TypeContext& op) {
  const std::vector<ir::Type> inputs = op.Inputs("X");
  for (size_t i = 0; i < std::min(inputs.size(), op.node().outputs.size()); ++i) {
    op.Output(op.node().outputs[i], {inputs[i].dtype, RankPlus(0, std::ssize(inputs))});
  }
}

void FlipTypes(TypeContext& op) { op.AllOutputs(op.main()); }

void RepeatInterleaveTypes(TypeContext& op) {
  op.AllOutputs({op.main().dtype, LargerRank(op.main().rank, 1)});
}

}  // namespace

Shape ExpandedShape(OpContext& op, const Shape& x) {
  return WithOpenDims(x, Shape(op.IntsFrom("Shape", "expand_shapes_tensor", "shape")));
}

Shape TileRepeats(OpContext& op, const Shape& x) {
  const bool own_slots = op.OptionalInput("RepeatTimes") || op.OptionalInput("repeat_times_tensor");
  const Shape given(own_slots ? op.IntsFrom("RepeatTimes", "repeat_times_tensor", "")
                              : IntsArgument(op, "repeat_times"));
  for (const int64_t times : given) {
    Require(times >= 0, "{} holds a negative number of repeats", given);
  }
  return PadWithOnes(given, x.rank());
}

Shape RollMoves(OpContext& op, const Shape& x) {
  const Ints shifts = op.IntsFrom("ShiftsTensor", "", "shifts");
  const Ints axes = op.IntsAttr("axis");
  Require(shifts.size() == std::max<size_t>(axes.size(), 1), "{} shifts are given for {} axes",
          shifts.size(), axes.size());
  Shape moves = Shape::Filled(x.rank(), 0);
  for (size_t i = 0; i < shifts.size(); ++i) {
    const int axis = axes.empty() ? 0 : NormalizeAxis(axes[i], x.rank());
    moves[axis] = (moves[axis] + shifts[i] % x[axis] + x[axis]) % x[axis];
  }
  return moves;
}

std::span<const OpDef> RearrangeOps() {
  static constexpr OpDef kOps[] = {
      {"transpose2", "X; axis", "Out", Transpose, TransposeTypes, MovesData},
      {"expand_v2", "X Shape expand_shapes_tensor; shape", "Out", Expand, ExpandTypes, MovesData},
      {"expand_as_v2", "X Y#; target_shape", "Out", ExpandAs, ExpandAsTypes, MovesData},
      {"tile", "X RepeatTimes repeat_times_tensor repeat_times; repeat_times", "Out", Tile,
       TileTypes, MovesData},
      {"expand_as", "X target_tensor#", "Out", FluidExpandAs, SameRank, MovesData},
      {"meshgrid", "X", "Out", Meshgrid, MeshgridTypes, MovesData},
      {"flip", "X axis; axis", "Out", Flip, FlipTypes, MovesData},
      {"roll", "X ShiftsTensor; shifts axis", "Out", Roll, SameShape, MovesData},
      {"repeat_interleave", "X RepeatsTensor; Repeats dim", "Out", RepeatInterleave,
       RepeatInterleaveTypes, MovesData},
      {"diagonal", "Input; offset axis1 axis2", "Out", Diagonal, DiagonalTypes, MovesData},
      {"tril_triu", "X; diagonal lower", "Out", Triangle, SameRank, MovesData},
  };
  return kOps;
}

}  // namespace oarlock::ops
