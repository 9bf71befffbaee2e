// Ops that keep the order of the elements, or that only read a shape.
#include <algorithm>

#include "lite/ops/common/arguments.h"
#include "lite/ops/common/elements.h"
#include "lite/ops/families.h"
#include "lite/ops/tensors/geometry.h"

namespace oarlock::ops {
namespace {

int64_t ProductOfNonzeroDims(const Shape& shape) {
  int64_t product = 1;
  for (const int64_t dim : shape) product = CheckedMul(product, std::max<int64_t>(dim, 1));
  return product;
}

// An axis whose length is not 1 stays.
Shape Squeezed(OpContext& op, const Shape& x) {
  const Ints axes = IntsArgument(op, "axes");
  AxisSet dropped = axes.empty() ? AxisSet().set() : NormalizeAxes(axes, x.rank());
  for (int i = 0; i < x.rank(); ++i) dropped[i] = dropped[i] && x[i] == 1;
  return ResultShape(op, DropAxes(x, dropped));
}

Shape Unsqueezed(OpContext& op, Shape shape) {
  for (const int64_t axis : op.IntsFrom("AxesTensor", "AxesTensorList", "axes")) {
    shape.Insert(NormalizeAxis(axis, shape.rank() + 1), 1);
  }
  return shape;
}

Shape FlattenedToMatrix(OpContext& op, const Shape& x) {
  const int given = op.Attr<int>("axis", 1);
  const int axis = given == x.rank() ? given : NormalizeAxis(given, x.rank());
  return {x.Product(0, axis), x.Product(axis, x.rank())};
}

Shape FlattenedRange(OpContext& op, const Shape& x) {
  Shape shape = AtLeastVector(x);
  const int first = NormalizeAxis(op.Attr<int>("start_axis", 1), shape.rank());
  const int last = NormalizeAxis(op.Attr<int>("stop_axis", 1), shape.rank());
  Require(first <= last, "start_axis {} lies after stop_axis {}", first, last);
  shape[first] = shape.Product(first, last + 1);
  for (int i = last; i > first; --i) shape.Erase(i);
  return shape;
}

void Reshape(OpContext& op) {
  const Tensor& x = op.Input("X");
  op.OutputView("Out", x, ReshapedShape(op, x.shape));
}

void Identity(OpContext& op) {
  const Tensor& x = op.Input("X");
  if (IsArray(op, x)) {
    op.Output("Out", x.dtype, x.shape).members = x.members;
  } else {
    op.OutputView("Out", x, x.shape);
  }
}

void Cast(OpContext& op) {
  const Tensor& x = op.Input("X");
  Require(op.Attr<int>("out_dtype") >= 0, "out_dtype names no type");
  const DataType type = TypeAttr(op, "out_dtype", x.dtype);
  if (type == x.dtype) {
    op.OutputView("Out", x, x.shape);
    return;
  }
  Tensor& out = op.Output("Out", type, x.shape);
  if (op.computing()) ConvertElements(x.dtype, x.bytes, type, out.bytes, x.size());
}

// These results describe a tensor, and so do not hold its sequences.
void Report(OpContext& op, DataType type, const Shape& shape, const Shape& values) {
  Tensor& out = op.Output("Out", type, ResultShape(op, shape));
  out.lod.clear();
  if (op.computing())
    ConvertElements(DataType::kInt64, values.begin(), type, out.bytes, out.size());
}

void ShapeOf(OpContext& op) {
  const Shape& shape = op.Input("Input").shape;
  Report(op, TypeAttr(op, "dtype", DataType::kInt32), {shape.rank()}, shape);
}

void SizeOfTensor(OpContext& op) { Report(op, DataType::kInt64, {}, {op.Input("Input").size()}); }

void IsEmpty(OpContext& op) { Report(op, DataType::kBool, {}, {op.Input("X").size() == 0}); }

// For an output with all the elements of the first input.
void OutputRearranged(TypeContext& op, Rank rank) {
  ir::Type out = op.Result(op.main().dtype, rank);
  if (!out.length) out.length = ElementCount(op.main());
  op.AllOutputs(out);
}

void ReshapeTypes(TypeContext& op) {
  const std::string_view whole = op.Has("ShapeTensor") ? "" : "Shape";
  const auto dims = op.IntsFrom(whole, "ShapeTensor", "shape");
  if (dims && dims->size() == 1 && dims->front() > 0) {
    op.AllOutputs({op.main().dtype, 1, dims->front()});
  } else {
    OutputRearranged(op, RankPlus(0, op.CountFrom(whole, "ShapeTensor", "shape")));
  }
}

void SqueezeTypes(TypeContext& op) {
  const Length count = op.ArgumentCount("axes");
  if (ElementCount(op.main()) == 1) {
    OutputRearranged(op, 0);
  } else {
    const Rank rank = count > 0 ? RankPlus(op.main().rank, -*count) : std::nullopt;
    OutputRearranged(op, op.Likely(rank));
  }
}

void UnsqueezeTypes(TypeContext& op) {
  OutputRearranged(op,
                   RankPlus(op.main().rank, op.CountFrom("AxesTensor", "AxesTensorList", "axes")));
}

void FlattenRangeTypes(TypeContext& op) {
  const int first = op.Attr<int>("start_axis", 1);
  const int last = op.Attr<int>("stop_axis", 1);
  if (first >= 0 && last == -1) {
    OutputRearranged(op, RankPlus(1, first));
  } else if (const Rank rank = LargerRank(op.main().rank, 1)) {
    OutputRearranged(op, *rank - NormalizeAxis(last, *rank) + NormalizeAxis(first, *rank));
  } else {
    OutputRearranged(op, std::nullopt);
  }
}

void IdentityTypes(TypeContext& op) { op.AllOutputs(op.main()); }

void CastTypes(TypeContext& op) {
  op.AllOutputs(WithDtype(op.main(), op.TypeAttr("out_dtype", std::nullopt)));
}

void ShapeTypes(TypeContext& op) {
  op.AllOutputs({op.TypeAttr("dtype", DataType::kInt32), 1, op.main().rank});
}

template <DataType kType>
void ScalarTypes(TypeContext& op) {
  op.AllOutputs(op.Result(kType, 0));
}

}  // namespace

Shape ResolveDims(const Shape& x, const Shape& wanted) {
  Shape shape = wanted;
  int open = -1;
  for (int i = 0; i < shape.rank(); ++i) {
    Require(shape[i] >= 0 || (shape[i] == -1 && open < 0), "{} is not a valid shape", wanted);
    if (shape[i] == -1) shape[open = i] = 1;
    if (shape[i] == 0 && i < x.rank()) shape[i] = x[i];
  }
  if (open >= 0) {
    const int64_t total = shape.size() == 0 ? ProductOfNonzeroDims(x) : x.size();
    shape[open] = total / ProductOfNonzeroDims(shape);
  } else if (x.size() == 0 && shape.size() != 0) {
    shape = wanted;  // The zeros were meant as sizes.
  }
  Require(shape.size() == x.size(), "the shape {} cannot become {}", x, wanted);
  return shape;
}

Shape ReshapedShape(OpContext& op, const Shape& x) {
  if (op.Is("squeeze2")) return Squeezed(op, x);
  if (op.Is("unsqueeze2")) return Unsqueezed(op, x);
  if (op.Is("flatten2")) return FlattenedToMatrix(op, x);
  if (op.Is("flatten_contiguous_range")) return FlattenedRange(op, x);
  const Ints dims =
      op.IntsFrom(op.Inputs("ShapeTensor").empty() ? "Shape" : "", "ShapeTensor", "shape");
  return ResultShape(op, ResolveDims(x, Shape(dims)));
}

std::span<const OpDef> ReshapeOps() {
  static constexpr OpDef kOps[] = {
      {"reshape2", "X Shape ShapeTensor; shape", "Out", Reshape, ReshapeTypes, MovesData},
      {"squeeze2", "X axes; axes", "Out", Reshape, SqueezeTypes, MovesData, kCanGiveScalar},
      {"unsqueeze2", "X AxesTensor AxesTensorList; axes", "Out", Reshape, UnsqueezeTypes,
       MovesData},
      {"flatten2", "X; axis", "Out", Reshape, OfRank<2>, MovesData},
      {"flatten_contiguous_range", "X; start_axis stop_axis", "Out", Reshape, FlattenRangeTypes,
       MovesData},
      {"assign", "X", "Out", Identity, IdentityTypes, MovesData},
      {"cast", "X; out_dtype", "Out", Cast, CastTypes, MovesData},
      {"shape", "Input#; dtype", "Out", ShapeOf, ShapeTypes, MovesData},
      {"size", "Input#", "Out", SizeOfTensor, ScalarTypes<DataType::kInt64>, MovesData,
       kCanGiveScalar},
      {"is_empty", "X#", "Out", IsEmpty, ScalarTypes<DataType::kBool>, MovesData, kCanGiveScalar},
  };
  return kOps;
}

}  // namespace oarlock::ops
