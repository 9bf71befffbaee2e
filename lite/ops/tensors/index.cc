// Ops that read or write where a tensor of indices or a mask says. Each works out the offsets of
// the slices that it touches, and shares the rest. Negative indices count from the end.
#include <algorithm>
#include <utility>

#include "lite/ops/common/arguments.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/elements.h"
#include "lite/ops/families.h"
#include "lite/ops/tensors/geometry.h"

namespace oarlock::ops {
namespace {

// Runs of `width` elements of a tensor.
struct Slices {
  Ints offsets;
  int64_t width = 1;
};

Shape Joined(Shape front, const Shape& back) {
  for (const int64_t dim : back) front.push_back(dim);
  return front;
}

// `x` with the dimensions of `index` in place of one axis. A column of indices counts as a vector.
Shape ShapeOnAxis(const Shape& x, int axis, const Tensor& index) {
  Require(index.rank() <= 1 || (index.rank() == 2 && index.shape[1] == 1),
          "the indices must be a vector, but their shape is {}", index.shape);
  return Joined(Joined(x.Slice(0, axis), index.shape.Slice(0, std::min(index.rank(), 1))),
                x.Slice(axis + 1, x.rank()));
}

Slices SlicesOnAxis(OpContext& op, const Shape& x, int axis, const Tensor& index) {
  const AroundAxis around(x, axis);
  const Ints indices = Indices(op, index);
  const std::span<int64_t> offsets = op.Scratch<int64_t>(CheckedMul(around.outer, index.size()));
  for (int64_t outer = 0, at = 0; outer < around.outer; ++outer) {
    for (const int64_t i : indices) {
      offsets[at++] = (outer * around.length + NormalizeIndex(i, around.length)) * around.inner;
    }
  }
  return {offsets, around.inner};
}

// The last axis of `index` holds coordinates on the first axes of `x`.
Shape ShapeAtPoints(const Shape& x, const Tensor& index) {
  Require(index.rank() > 0 && index.shape.back() <= x.rank(),
          "the last dimension of the indices must be at most the rank, {}", x.rank());
  return Joined(index.shape.Slice(0, index.rank() - 1),
                x.Slice(static_cast<int>(index.shape.back()), x.rank()));
}

Slices SlicesAtPoints(OpContext& op, const Shape& x, const Tensor& index) {
  const auto depth = static_cast<int>(index.shape.back());
  const int64_t* coordinate = Indices(op, index).data();
  const Shape strides = x.Strides();
  const std::span<int64_t> offsets = op.Scratch<int64_t>(index.shape.Product(0, index.rank() - 1));
  for (int64_t& offset : offsets) {
    offset = 0;
    for (int i = 0; i < depth; ++i) offset += NormalizeIndex(*coordinate++, x[i]) * strides[i];
  }
  return {offsets, x.Product(depth, x.rank())};
}

// Each index replaces its own coordinate on one axis.
Slices ElementsAlongAxis(OpContext& op, const Shape& whole, int64_t any_axis, const Tensor& index) {
  const Shape x = AtLeastVector(whole);
  const Shape shape = AtLeastVector(index.shape);
  const int axis = NormalizeAxis(any_axis, x.rank());
  Require(shape.rank() == x.rank(), "the indices must have rank {}", x.rank());
  for (int i = 0; i < x.rank(); ++i) {
    Require(i == axis || shape[i] <= x[i], "the indices are larger than the input on axis {}", i);
  }
  Shape strides = x.Strides();
  const int64_t stride = std::exchange(strides[axis], 0);
  const Ints indices = Indices(op, index);
  const std::span<int64_t> offsets = op.Scratch<int64_t>(index.size());
  for (StridedWalk walk(shape, {strides}); !walk.done(); walk.Next()) {
    for (int64_t i = 0, at = walk.position(); i < walk.length(); ++i, ++at) {
      offsets[at] =
          walk.offset(0) + i * walk.step(0) + NormalizeIndex(indices[at], x[axis]) * stride;
    }
  }
  return {offsets};
}

// The offsets of the elements that are not zero.
std::span<int64_t> FindNonzero(OpContext& op, const Tensor& mask) {
  const std::span<const bool> flags(ElementsAs<bool>(op, mask), mask.size());
  const std::span<int64_t> offsets = op.Scratch<int64_t>(std::ranges::count(flags, true));
  for (int64_t i = 0, at = 0; at < std::ssize(offsets); ++i) {
    if (flags[i]) offsets[at++] = i;
  }
  return offsets;
}

// The elements of `tensor` as `dtype`, repeated to `shape`, in scratch memory.
Tensor Expanded(OpContext& op, const Tensor& tensor, DataType dtype, const Shape& shape) {
  const Shape strides = BroadcastStrides(tensor.shape, shape);
  Tensor result{dtype, shape, op.Scratch<std::byte>(ByteSize(dtype, shape)).data()};
  CopyStrided(shape, ElementsAs(op, tensor, dtype), strides, result);
  return result;
}

void Read(const Tensor& x, const Slices& slices, Tensor& out) {
  CopySlices(x, slices.offsets, slices.width, out);
}

void Gather(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Gathering gathering = GatheringOf(op, x.shape);
  Tensor& out = op.Output("Out", x.dtype, gathering.out);
  if (op.computing()) Read(x, SlicesOnAxis(op, x.shape, gathering.axis, op.Input("Index")), out);
}

void GatherPoints(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor& index = op.Input("Index");
  Tensor& out = op.Output("Out", x.dtype, ResultShape(op, ShapeAtPoints(x.shape, index)));
  if (op.computing()) Read(x, SlicesAtPoints(op, x.shape, index), out);
}

void TakeAlongAxis(OpContext& op) {
  const bool sample = op.Is("index_sample");
  const Tensor& x = op.Input(sample ? "X" : "Input");
  const Tensor& index = op.Input("Index");
  Tensor& out = op.Output(sample ? "Out" : "Result", x.dtype, index.shape);
  if (!op.computing()) return;
  Read(x, ElementsAlongAxis(op, x.shape, sample ? 1 : op.Attr<int>("Axis"), index), out);
}

void MaskedSelect(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor& mask = op.Input("Mask");
  const Shape shape = BroadcastShapes(x.shape, mask.shape).out;
  const Ints offsets = FindNonzero(op, Expanded(op, mask, DataType::kBool, shape));
  Read(Expanded(op, x, x.dtype, shape), {offsets}, op.Output("Y", x.dtype, {std::ssize(offsets)}));
}

void WhereIndex(OpContext& op) {
  const Tensor& mask = op.Input("Condition");
  const Ints offsets = FindNonzero(op, mask);
  const Shape strides = mask.shape.Strides();
  auto* out =
      op.Output("Out", DataType::kInt64, {std::ssize(offsets), mask.rank()}).data<int64_t>();
  for (const int64_t offset : offsets) {
    for (int i = 0; i < mask.rank(); ++i) *out++ = offset / strides[i] % mask.shape[i];
  }
}

// How an update meets the value that is there.
enum class Merge : uint8_t { kAssign, kAdd, kMultiply, kMax, kMin, kMean };

template <typename T>
T Merged(Merge merge, T old, T update) {
  if (merge == Merge::kMultiply) return Times(old, update);
  if (merge == Merge::kMax) return Larger(old, update);
  return merge == Merge::kMin ? Smaller(old, update) : Plus(old, update);
}

// Makes `out` a copy of `x` with `updates` merged into its slices, in order. Unless `with_self`,
// a slice's first update replaces it.
void Write(OpContext& op, const Tensor& x, const Slices& slices, const Tensor& updates, Merge merge,
           bool with_self, Tensor& out) {
  const int64_t width = slices.width;
  if (x.size() == 0) return;
  Compute(op, x, out, [&]<typename T>(const T* in, T* result) {
    std::copy_n(in, x.size(), result);
    const T* update = ElementsAs<T>(op, updates);
    // How many values each slice has taken in.
    const std::span<int64_t> counts =
        op.Scratch<int64_t>(merge == Merge::kAssign ? 0 : x.size() / width);
    std::ranges::fill(counts, with_self ? 1 : 0);
    for (const int64_t offset : slices.offsets) {
      T* target = result + offset;
      if (merge == Merge::kAssign || counts[offset / width]++ == 0) {
        std::copy_n(update, width, target);
      } else {
        for (int64_t i = 0; i < width; ++i) target[i] = Merged(merge, target[i], update[i]);
      }
      update += width;
    }
    for (int64_t i = 0; merge == Merge::kMean && i < x.size(); ++i) {
      if (counts[i / width] > 1) result[i] /= static_cast<T>(counts[i / width]);
    }
  });
}

void RequireShape(const Tensor& updates, const Shape& shape) {
  Require(AtLeastVector(updates.shape) == AtLeastVector(shape),
          "the updates must have the shape {}", shape);
}

void Scatter(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor& index = op.Input("Ids");
  const Tensor& updates = op.Input("Updates");
  RequireShape(updates, ShapeOnAxis(x.shape, NormalizeAxis(0, x.rank()), index));
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!op.computing()) return;
  Write(op, x, SlicesOnAxis(op, x.shape, 0, index), updates,
        op.Attr<bool>("overwrite", true) ? Merge::kAssign : Merge::kAdd, false, out);
}

void IndexAdd(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor& index = op.Input("Index");
  const Tensor& updates = op.Input("AddValue");
  const int axis = NormalizeAxis(op.Attr<int>("axis", 0), x.rank());
  RequireShape(updates, ShapeOnAxis(x.shape, axis, index));
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!op.computing()) return;
  Write(op, x, SlicesOnAxis(op, x.shape, axis, index), updates, Merge::kAdd, true, out);
}

void AddAtPoints(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor& index = op.Input("Index");
  const Tensor& updates = op.Input("Updates");
  RequireShape(updates, ShapeAtPoints(x.shape, index));
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!op.computing()) return;
  Write(op, x, SlicesAtPoints(op, x.shape, index), updates, Merge::kAdd, true, out);
}

Merge MergeNamed(std::string_view name) {
  if (name == "assign") return Merge::kAssign;
  if (name == "add") return Merge::kAdd;
  if (name == "mul" || name == "multiply") return Merge::kMultiply;
  if (name == "amax") return Merge::kMax;
  if (name == "amin") return Merge::kMin;
  if (name == "mean") return Merge::kMean;
  Unsupported("Reduce is \"{:.40}\"", name);
}

void PutAlongAxis(OpContext& op) {
  const Tensor& x = op.Input("Input");
  const Tensor& index = op.Input("Index");
  const Tensor& value = op.Input("Value");
  const Merge merge = MergeNamed(op.Attr<std::string>("Reduce", "assign"));
  Tensor& out = op.Output("Result", x.dtype, x.shape);
  if (!op.computing()) return;
  // The values may be repeated, or reach beyond the indices.
  Shape reach = index.shape;
  for (int i = 0; value.rank() == reach.rank() && i < reach.rank(); ++i) {
    reach[i] = std::max(reach[i], value.shape[i]);
  }
  Tensor updates{value.dtype, index.shape,
                 op.Scratch<std::byte>(ByteSize(value.dtype, index.shape)).data()};
  CopyStrided(index.shape, value.bytes, BroadcastStrides(value.shape, reach), updates);
  Write(op, x, ElementsAlongAxis(op, x.shape, op.Attr<int>("Axis"), index), updates, merge,
        op.Attr<bool>("Include_self", true), out);
}

// NumPy's x[a, b] = value: the indices are broadcast together, and a mask stands for the
// coordinates of its true elements.
void IndexPut(OpContext& op) {
  const Tensor& x = op.Input("x");
  Tensor& out = op.Output("out", x.dtype, x.shape);
  if (!op.computing()) return;
  int axis = 0;
  int64_t origin = 0;
  Tensor places{DataType::kInt64, {}, &origin};  // Row-major positions on the axes so far.
  for (const Tensor& given : op.Inputs("indices")) {
    const bool is_mask = given.dtype == DataType::kBool;
    const int next = axis + (is_mask ? given.rank() : 1);
    Require(next <= x.rank() && (!is_mask || given.shape == x.shape.Slice(axis, next)),
            "the indices do not fit the input");
    const Ints values = is_mask ? FindNonzero(op, given) : Indices(op, given);
    const Tensor index{DataType::kInt64, is_mask ? Shape{std::ssize(values)} : given.shape,
                       const_cast<int64_t*>(values.data())};
    places = Expanded(op, places, DataType::kInt64, BroadcastShapes(places.shape, index.shape).out);
    const int64_t* each = Expanded(op, index, DataType::kInt64, places.shape).data<int64_t>();
    const int64_t dim = x.shape.Product(std::exchange(axis, next), next);
    for (int64_t& place : places.values<int64_t>())
      place = place * dim + NormalizeIndex(*each++, dim);
  }
  const Shape rest = x.shape.Slice(axis, x.rank());
  for (int64_t& place : places.values<int64_t>()) place *= rest.size();
  Write(op, x, {places.values<int64_t>(), rest.size()},
        Expanded(op, op.Input("value"), x.dtype, Joined(places.shape, rest)),
        op.Attr<bool>("accumulate", false) ? Merge::kAdd : Merge::kAssign, true, out);
}

void GatherTypes(TypeContext& op) {
  const ir::Type x = op.main();
  const ir::Type index = op.Input("Index");
  const Rank rank = index.rank ? RankPlus(x.rank, index.rank == 0 ? -1 : 0) : op.Likely(x.rank);
  ir::Type out = op.Result(x.dtype, rank);
  if (x.rank == 1) out.length = ElementCount(index);
  op.AllOutputs(out);
}

// The rank depends on the last dimension of the indices.
void GatherPointsTypes(TypeContext& op) {
  const ir::Type index = op.Input("Index");
  const Constant* constant = op.ConstantInput("Index");
  const Length depth =
      constant != nullptr && index.rank > 0 ? constant->shape().back() : index.length;
  const Rank both = RankPlus(op.main().rank, RankPlus(index.rank, -1));
  op.AllOutputs(op.Result(op.main().dtype, depth ? RankPlus(both, -*depth) : std::nullopt));
}

void TakeAlongAxisTypes(TypeContext& op) {
  op.AllOutputs(WithDtype(op.Input("Index"), op.main().dtype));
}

void WhereIndexTypes(TypeContext& op) { op.AllOutputs({DataType::kInt64, 2}); }

}  // namespace

Gathering GatheringOf(OpContext& op, const Shape& x) {
  const int axis = NormalizeAxis(
      op.Is("index_select") ? op.Attr<int>("dim", 0) : IntArgument(op, "Axis", "axis", 0),
      x.rank());
  return {axis, ResultShape(op, ShapeOnAxis(x, axis, op.Input("Index")))};
}

std::span<const OpDef> IndexOps() {
  static constexpr OpDef kOps[] = {
      {"gather", "X Index Axis; axis", "Out", Gather, GatherTypes, MovesData, kCanGiveScalar},
      {"index_select", "X Index; dim", "Out", Gather, GatherTypes, MovesData, kCanGiveScalar},
      {"gather_nd", "X Index", "Out", GatherPoints, GatherPointsTypes, MovesData, kCanGiveScalar},
      {"index_sample", "X Index", "Out", TakeAlongAxis, TakeAlongAxisTypes, MovesData},
      {"take_along_axis", "Input Index; Axis", "Result", TakeAlongAxis, TakeAlongAxisTypes,
       MovesData},
      {"masked_select", "X Mask", "Y", MaskedSelect, OfRank<1>, MovesData, kSizedInRun},
      {"where_index", "Condition", "Out", WhereIndex, WhereIndexTypes, PerElement, kSizedInRun},
      {"scatter", "X Ids Updates; overwrite", "Out", Scatter, SameShape, MovesData},
      {"index_add", "X Index AddValue; axis", "Out", IndexAdd, SameShape, PerElement},
      {"scatter_nd_add", "X Index Updates", "Out", AddAtPoints, SameShape, PerElement},
      {"put_along_axis", "Input Index Value; Axis Reduce Include_self", "Result", PutAlongAxis,
       SameShape, MovesData},
      {"index_put", "x indices value; accumulate", "out", IndexPut, SameShape, MovesData},
  };
  return kOps;
}

}  // namespace oarlock::ops
