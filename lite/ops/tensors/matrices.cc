// Ops that write or sum the diagonals of matrices, or list the places in their triangles.
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/wide.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// One diagonal of each matrix that two axes span, as a strided view whose last axis runs along it.
struct Diagonals {
  Diagonals(const Shape& whole, int64_t offset, int64_t row_axis, int64_t column_axis) {
    const int rows = NormalizeAxis(row_axis, whole.rank());
    const int columns = NormalizeAxis(column_axis, whole.rank());
    Require(rows != columns, "the two axes are the same");
    const Shape dense = whole.Strides();
    const AxisSet both = AxisSet().set(rows).set(columns);
    const int64_t down = std::max<int64_t>(-offset, 0);
    const int64_t right = std::max<int64_t>(offset, 0);
    shape = DropAxes(whole, both);
    shape.push_back(std::max<int64_t>(std::min(whole[rows] - down, whole[columns] - right), 0));
    strides = DropAxes(dense, both);
    strides.push_back(dense[rows] + dense[columns]);
    if (shape.size() > 0) start = down * dense[rows] + right * dense[columns];
  }

  void Read(const Tensor& from, Tensor& to) const {
    if (shape.size() > 0) CopyStrided(shape, At(from, start), strides, to);
  }
  void Write(const void* elements, Tensor& to) const {
    if (shape.size() == 0) return;
    CopyStrided(to.dtype, shape, elements, shape.Strides(), At(to, start), strides);
  }

  Shape shape;
  Shape strides;
  int64_t start = 0;
};

int64_t Offset(const OpContext& op) { return op.Attr<int>("offset", 0); }

const void* AsElement(OpContext& op, double& value, DataType type) {
  return ElementsAs(op, {DataType::kFloat64, {}, &value}, type);
}

// Declares Out, whose two axes hold square matrices with the rows of `x` on a diagonal.
void Embed(OpContext& op, const Tensor& x, int64_t row_axis, int64_t column_axis, double others) {
  Shape shape = AtLeastVector(x.shape);
  const int rows = NormalizeAxis(row_axis, shape.rank() + 1);
  const int columns = NormalizeAxis(column_axis, shape.rank() + 1);
  Require(rows != columns, "the two axes are the same");
  const int64_t dim = shape.back() + std::abs(Offset(op));
  shape.Erase(shape.rank() - 1);
  shape.Insert(std::min(rows, columns), dim);
  shape.Insert(std::max(rows, columns), dim);
  Tensor& out = op.Output("Out", x.dtype, shape);
  if (!MustFill(op, out)) return;
  CopyStrided({out.size()}, AsElement(op, others, x.dtype), {0}, out);
  Diagonals(shape, Offset(op), rows, columns).Write(x.bytes, out);
}

void DiagEmbed(OpContext& op) {
  Embed(op, op.Input("Input"), op.Attr<int>("dim1", -2), op.Attr<int>("dim2", -1), 0);
}

// A vector becomes a matrix, and a matrix gives a diagonal.
void Diag(OpContext& op) {
  const Tensor& x = op.Input("X");
  if (x.rank() < 2) return Embed(op, x, 0, 1, op.Attr<double>("padding_value", 0));
  RequireRank(x, 2, "X");
  const Diagonals diagonal(x.shape, Offset(op), 0, 1);
  Tensor& out = op.Output("Out", x.dtype, diagonal.shape);
  if (op.computing()) diagonal.Read(x, out);
}

// Paddle 2.6 takes the earlier axis for the rows. The nodes of Paddle 3 have keeps_order.
void Trace(OpContext& op) {
  const Tensor& x = op.Input("Input");
  int rows = NormalizeAxis(op.Attr<int>("axis1", 0), x.rank());
  int columns = NormalizeAxis(op.Attr<int>("axis2", 1), x.rank());
  if (rows > columns && !op.Attr<bool>("keeps_order", false)) std::swap(rows, columns);
  const Diagonals diagonals(x.shape, Offset(op), rows, columns);
  const Shape& shape = diagonals.shape;
  Tensor& out = op.Output("Out", x.dtype, ResultShape(op, shape.Slice(0, shape.rank() - 1)));
  if (!MustFill(op, out)) return;
  Tensor picked{x.dtype, shape, op.Scratch<std::byte>(ByteSize(x.dtype, shape)).data()};
  diagonals.Read(x, picked);
  VisitWide(x.dtype, [&]<typename T>() {
    const std::span<T> sums = Zeros<T>(op, out.size());
    for (int64_t i = 0; const T value : Values<T>(op, picked)) {
      T& sum = sums[i++ / shape.back()];
      sum = Plus(sum, value);
    }
    Store(sums, out);
  });
}

void FillDiagonalFromTensor(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Diagonals diagonals(x.shape, Offset(op), op.Attr<int>("dim1", 0), op.Attr<int>("dim2", 1));
  const Tensor& y = SizedInput(op, "Y", diagonals.shape.size());
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  ConvertElements(x.dtype, x.bytes, x.dtype, out.bytes, x.size());
  diagonals.Write(ElementsAs(op, y, x.dtype), out);
}

// The diagonal runs through all axes. With `wrap` it starts again below each square of a tall
// matrix.
void FillDiagonal(OpContext& op) {
  const Tensor& x = op.Input("X");
  Require(x.rank() >= 2, "X must have at least 2 axes");
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  ConvertElements(x.dtype, x.bytes, x.dtype, out.bytes, x.size());
  auto value = op.Attr<double>("value", 0);
  const void* element = AsElement(op, value, x.dtype);
  const int64_t width = x.shape[1];
  int64_t step = 0;
  for (const int64_t stride : x.shape.Strides()) step += stride;
  const bool stops = !op.Attr<bool>("wrap", false) && x.size() / width > width;
  const int64_t offset = Offset(op);
  for (int64_t at = 0; at < (stops ? width * width : x.size()); at += step) {
    const int64_t column = at % width + offset;
    if (column >= 0 && column < width)
      ConvertElements(x.dtype, element, x.dtype, At(out, at + offset), 1);
  }
}

// The sum of clamp(i, 0, most) over all i from 0 to `last`.
int64_t ClampedSum(int64_t last, int64_t most) {
  const int64_t rising = std::clamp<int64_t>(last, 0, most);
  return rising * (rising + 1) / 2 + std::max<int64_t>(last - most, 0) * most;
}

// The rows, and then the columns, of the places on one side of a diagonal, including it.
void TriangleIndices(OpContext& op) {
  const bool lower = op.Is("tril_indices");
  const int64_t rows = SizeAttr(op, lower ? "rows" : "row", 0, 0);
  const int64_t columns = SizeAttr(op, lower ? "cols" : "col", 0, 0);
  // Row i is split before the column i + split.
  const int64_t split = std::clamp(Offset(op) + (lower ? 1 : 0), -rows, columns);
  const int64_t before = ClampedSum(rows - 1 + split, columns) - ClampedSum(split - 1, columns);
  const int64_t count = lower ? before : rows * columns - before;
  Tensor& out = op.Output("out", IndexTypeAttr(op, "dtype"), {2, count});
  if (!MustFill(op, out)) return;
  const std::span<int64_t> places = op.Scratch<int64_t>(out.size());
  for (int64_t row = lower ? std::max<int64_t>(-split, 0) : 0, at = 0; at < count; ++row) {
    const int64_t edge = std::clamp<int64_t>(row + split, 0, columns);
    for (int64_t column = lower ? 0 : edge; column < (lower ? edge : columns); ++column) {
      places[at] = row;
      places[count + at++] = column;
    }
  }
  Store(places, out);
}

void DiagTypes(TypeContext& op) {
  const Rank rank = op.main().rank;
  op.AllOutputs({op.main().dtype, rank ? Rank(rank == 2 ? 1 : 2) : std::nullopt});
}

void DiagEmbedTypes(TypeContext& op) {
  op.AllOutputs({op.main().dtype, RankPlus(LargerRank(op.main().rank, 1), 1)});
}

void TraceTypes(TypeContext& op) {
  op.AllOutputs(op.Result(op.main().dtype, RankPlus(op.main().rank, -2)));
}

void TriangleTypes(TypeContext& op) { op.AllOutputs({op.TypeAttr("dtype", DataType::kInt64), 2}); }

}  // namespace

std::span<const OpDef> MatrixOps() {
  static constexpr OpDef kOps[] = {
      {"diag_embed", "Input; offset dim1 dim2", "Out", DiagEmbed, DiagEmbedTypes, MovesData},
      {"diag_v2", "X; offset padding_value", "Out", Diag, DiagTypes, MovesData},
      {"fill_diagonal", "X; value offset wrap", "Out", FillDiagonal, SameRank, MovesData},
      {"fill_diagonal_tensor", "X Y; offset dim1 dim2", "Out", FillDiagonalFromTensor, SameRank,
       MovesData},
      {"trace", "Input; offset axis1 axis2 keeps_order", "Out", Trace, TraceTypes, PerElement,
       kCanGiveScalar},
      {"tril_indices", "; rows cols offset dtype", "out", TriangleIndices, TriangleTypes,
       MovesData},
      {"triu_indices", "; row col offset dtype", "out", TriangleIndices, TriangleTypes, MovesData},
  };
  return kOps;
}

}  // namespace oarlock::ops
