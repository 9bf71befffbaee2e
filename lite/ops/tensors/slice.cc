// Ops that read or write a regular window of a tensor.
#include <algorithm>
#include <cstring>

#include "lite/ops/common/arguments.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/elements.h"
#include "lite/ops/families.h"
#include "lite/ops/tensors/geometry.h"

namespace oarlock::ops {
namespace {

struct Window {
  explicit Window(const Shape& whole) : shape(whole), strides(whole.Strides()) {}

  // As Python's slices, except that going backwards an end of -1 lies before the first element.
  void Narrow(int axis, int64_t start, int64_t end, int64_t step) {
    Require(step != 0, "a step is 0");
    const int64_t dim = shape[axis];
    step = std::clamp(step, -dim - 1, dim + 1);
    if (start < 0) start += dim;
    if (end < (step > 0 ? 0 : -1)) end += dim;
    const int64_t lowest = step > 0 ? 0 : -1;
    start = std::clamp(start, lowest, dim + lowest);
    end = std::clamp(end, lowest, dim + lowest);
    const int64_t span = step > 0 ? end - start : start - end;
    shape[axis] = span > 0 ? (span - 1) / std::abs(step) + 1 : 0;
    if (span > 0) offset += start * strides[axis];
    if (shape[axis] > 1) strides[axis] *= step;
  }

  Shape shape;
  Shape strides;
  int64_t offset = 0;
  AxisSet dropped;  // Axes that one index picked.
};

// The ops differ in what they call the steps and the dropped axes. slice has no steps. With
// `python_ends`, an end of -1 is the last element in either direction.
Window ReadWindow(OpContext& op, const Shape& whole, Ints steps, Name dropped_attr) {
  const Ints axes = op.IntsAttr("axes");
  const Ints starts = op.IntsFrom("StartsTensor", "StartsTensorList", "starts");
  const Ints ends = op.IntsFrom("EndsTensor", "EndsTensorList", "ends");
  Require(starts.size() == axes.size() && ends.size() == axes.size() &&
              (steps.empty() || steps.size() == axes.size()),
          "the starts, ends and steps must be one for each of the {} axes", axes.size());
  Window window(whole);
  window.dropped = NormalizeAxes(op.IntsAttr(dropped_attr), whole.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = NormalizeAxis(axes[i], whole.rank());
    // Python writes x[i] as i to i + 1, even when i turns out to be -1.
    const bool last = window.dropped[axis] && starts[i] == -1 && ends[i] == 0;
    const bool ends_at_last = ends[i] == -1 && op.Attr<bool>("python_ends", false);
    const int64_t end = last ? whole[axis] : ends_at_last ? whole[axis] - 1 : ends[i];
    window.Narrow(axis, starts[i], end, steps.empty() ? 1 : steps[i]);
  }
  for (int axis = 0; axis < whole.rank(); ++axis) {
    Require(!window.dropped[axis] || window.shape[axis] == 1,
            "the index on axis {} picks {} elements, not one", axis, window.shape[axis]);
  }
  return window;
}

void CopyWindow(OpContext& op, const Tensor& x, const Window& window) {
  Tensor& out = op.Output("Out", x.dtype, ResultShape(op, DropAxes(window.shape, window.dropped)));
  if (op.computing() && out.size() > 0) {
    CopyStrided(window.shape, At(x, window.offset), window.strides, out);
  }
}

// Of a tensor array, one index gives a member and a range gives an array.
void Slice(OpContext& op) {
  const Tensor& x = op.Input("Input");
  const bool array = IsArray(op, x);
  const Window window = op.Keep([&] {
    return ReadWindow(op, array ? Shape{std::ssize(x.members)} : x.shape,
                      op.IntsFrom("StridesTensor", "StridesTensorList", "strides"),
                      "decrease_axis");
  });
  if (!array) {
    CopyWindow(op, x, window);
  } else if (window.dropped[0]) {
    const Tensor member = ViewOf(*x.members[window.offset]);
    CopyWindow(op, member, Window(member.shape));
  } else {
    Tensor& out = op.Output("Out", x.dtype, x.shape);
    for (int64_t i = 0; i < window.shape[0]; ++i) {
      out.members.push_back(x.members[window.offset + i * window.strides[0]]);
    }
  }
}

// The window as the value sees it: without the picked axes, and with dimensions of 1 at `new_axes`.
Window AsAssigned(const Window& window, Ints new_axes) {
  Window assigned({});
  const auto add = [&](int64_t dim, int64_t stride) {
    assigned.shape.push_back(dim);
    assigned.strides.push_back(stride);
  };
  auto next = new_axes.begin();
  for (int axis = 0; axis < window.shape.rank(); ++axis) {
    for (; next != new_axes.end() && *next <= axis; ++next) add(1, 0);
    if (!window.dropped[axis]) add(window.shape[axis], window.strides[axis]);
  }
  for (; next != new_axes.end(); ++next) add(1, 0);
  return assigned;
}

void SetValue(OpContext& op) {
  const Tensor& x = op.Input("Input");
  Tensor& out = op.OutputOver("Out", x, x.shape);
  out.members.clear();
  if (!op.computing() || x.size() == 0) return;
  if (out.bytes != x.bytes) std::memcpy(out.bytes, x.bytes, x.byte_size());
  const Window window = ReadWindow(
      op, x.shape, op.IntsFrom("StepsTensor", "StepsTensorList", "steps"), "decrease_axes");
  const Window target = AsAssigned(window, op.IntsAttr("none_axes"));
  if (target.shape.size() == 0) return;

  const Tensor* given = op.OptionalInput("ValueTensor");
  Tensor value =
      given != nullptr ? Tensor{given->dtype, given->shape, given->bytes} : StoredValues(op);
  if (const Shape shape(op.IntsAttr("shape")); given == nullptr && shape.rank() > 0) {
    Require(ByteSize(value.dtype, shape) == value.byte_size(), "{} values cannot fill the shape {}",
            value.size(), shape);
    value.shape = shape;
  }
  CopyStrided(x.dtype, target.shape, ElementsAs(op, value, x.dtype),
              BroadcastStrides(value.shape, target.shape), At(out, window.offset), target.strides);
}

// A dimension of -1 reaches to the end.
void Crop(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor* like = op.OptionalInput("Y");
  const Shape dims =
      like != nullptr ? like->shape : Shape(op.IntsFrom("Shape", "ShapeTensor", "shape"));
  Shape offsets(op.IntsFrom("Offsets", "OffsetsTensor", "offsets"));
  if (offsets.rank() == 0) offsets = Shape::Filled(x.rank(), 0);
  Require(dims.rank() == x.rank() && offsets.rank() == x.rank(),
          "the shape {} and the offsets {} must have {} values each", dims, offsets, x.rank());
  Window window(x.shape);
  for (int i = 0; i < x.rank(); ++i) {
    Require(offsets[i] >= 0 && offsets[i] <= x.shape[i] && dims[i] >= -1 &&
                dims[i] <= x.shape[i] - offsets[i],
            "the shape {} at {} reaches outside the input", dims, offsets);
    window.Narrow(i, offsets[i], dims[i] < 0 ? x.shape[i] : offsets[i] + dims[i], 1);
  }
  CopyWindow(op, x, window);
}

// How many elements a slice with constant bounds takes from a vector of a known length.
Length SliceLength(const TypeContext& op) {
  const auto starts = op.IntsFrom("StartsTensor", "StartsTensorList", "starts");
  const auto ends = op.IntsFrom("EndsTensor", "EndsTensorList", "ends");
  const auto steps = op.IntsFrom("StridesTensor", "StridesTensorList", "strides");
  if (!op.main().length || !starts || !ends || !steps || starts->size() != 1 || ends->size() != 1) {
    return std::nullopt;
  }
  Window window({*op.main().length});
  window.Narrow(0, starts->front(), ends->front(), steps->empty() ? 1 : steps->front());
  return window.shape[0];
}

void SliceTypes(TypeContext& op) {
  const ir::Type x = op.main();
  const Ints dropped = op.IntsAttr("decrease_axis");
  if (x.members && dropped.empty()) {
    op.AllOutputs({x.dtype, x.rank, x.length == 0 ? x.length : std::nullopt, x.members});
  } else if (x.members) {
    // No element can be picked from a tensor that has none.
    const ir::Type member = op.Result(x.members->dtype, x.members->rank);
    op.AllOutputs(x.length == 0 ? member : Either(member, {x.dtype}));
  } else if (dropped.empty() && x.rank == 1) {
    op.AllOutputs({x.dtype, 1, SliceLength(op)});
  } else {
    Rank rank;
    if (x.rank) rank = DropAxes(Shape::Filled(*x.rank, 1), NormalizeAxes(dropped, *x.rank)).rank();
    op.AllOutputs(op.Result(x.dtype, rank));
  }
}

}  // namespace

Selection SliceSelection(OpContext& op, const Shape& x) {
  const Window window = ReadWindow(
      op, x, op.IntsFrom("StridesTensor", "StridesTensorList", "strides"), "decrease_axis");
  Selection selection(window.shape);
  selection.out = ResultShape(op, DropAxes(window.shape, window.dropped));
  const Shape dense = x.Strides();
  for (int axis = 0; axis < x.rank() && window.shape.size() > 0; ++axis) {
    selection.starts[axis] = window.offset / dense[axis] % x[axis];
    selection.steps[axis] = window.strides[axis] / dense[axis];
  }
  return selection;
}

std::span<const OpDef> SliceOps() {
  static constexpr OpDef kOps[] = {
      {"slice",
       "Input StartsTensor EndsTensor StartsTensorList EndsTensorList; axes starts ends "
       "decrease_axis",
       "Out", Slice, SliceTypes, MovesData, kCanGiveScalar},
      {"strided_slice",
       "Input StartsTensor EndsTensor StridesTensor StartsTensorList EndsTensorList "
       "StridesTensorList; axes starts ends strides decrease_axis python_ends",
       "Out", Slice, SliceTypes, MovesData, kCanGiveScalar},
      {"set_value",
       "Input ValueTensor StartsTensor EndsTensor StepsTensor StartsTensorList EndsTensorList "
       "StepsTensorList; axes starts ends steps decrease_axes none_axes python_ends shape values",
       "Out", SetValue, SameShape, MovesData},
      {"crop", "X Y# Offsets; offsets shape", "Out", Crop, SameRank, MovesData},
      {"crop_tensor", "X Shape ShapeTensor Offsets OffsetsTensor; shape offsets", "Out", Crop,
       SameRank, MovesData},
  };
  return kOps;
}

}  // namespace oarlock::ops
