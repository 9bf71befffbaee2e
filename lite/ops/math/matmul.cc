#include "lite/ops/math/matmul.h"

#include <algorithm>

#include "lite/ops/common/arguments.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/elements.h"
#include "lite/ops/common/matrix_product.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

void RequireSameDepth(int64_t x_depth, int64_t y_depth) {
  Require(x_depth == y_depth, "rows of {} values cannot be multiplied by columns of {}", x_depth,
          y_depth);
}

// mul flattens each input to a matrix.
MatmulGeometry ParseMul(ir::DictionaryAttribute attrs, const Shape& x, const Shape& y) {
  const auto split = [&](std::string_view name, const Shape& shape) {
    const int axis = attrs.GetAttr<int>(name, 1);
    Require(axis >= 1 && axis < shape.rank(), "{} is {} for the shape {}", name, axis, shape);
    return axis;
  };
  const int x_split = split("x_num_col_dims", x);
  const int y_split = split("y_num_col_dims", y);
  MatmulGeometry geometry{.m = x.Product(0, x_split),
                          .n = y.Product(y_split, y.rank()),
                          .k = x.Product(x_split, x.rank()),
                          .out = x.Slice(0, x_split)};
  RequireSameDepth(geometry.k, y.Product(0, y_split));
  for (int i = y_split; i < y.rank(); ++i) geometry.out.push_back(y[i]);
  return geometry;
}

// The matrices of `tensor` as dense ones of `rows` by `columns`.
template <typename T>
const T* Untransposed(OpContext& op, const Tensor& tensor, bool transposed, const Shape& batch,
                      int64_t rows, int64_t columns) {
  const T* stored = ElementsAs<T>(op, tensor);
  if (!transposed) return stored;
  const Shape shape{batch.size(), rows, columns};
  T* dense = op.Scratch<T>(tensor.size()).data();
  CopyStrided(kDataTypeOf<T>, shape, stored, {rows * columns, 1, rows}, dense, shape.Strides());
  return dense;
}

template <typename T>
void MultiplyBatches(OpContext& op, const MatmulGeometry& g, const Tensor& x, const Tensor& y,
                     T* out) {
  const T* left = Untransposed<T>(op, x, g.transpose_x, g.x_batch, g.m, g.k);
  const T* right = Untransposed<T>(op, y, g.transpose_y, g.y_batch, g.k, g.n);
  StridedWalk walk(g.batch,
                   {BroadcastStrides(g.x_batch, g.batch), BroadcastStrides(g.y_batch, g.batch)});
  for (; !walk.done(); walk.Next()) {
    for (int64_t i = 0; i < walk.length(); ++i) {
      MultiplyMatrices(g.m, g.n, g.k, left + (walk.offset(0) + i * walk.step(0)) * g.m * g.k,
                       right + (walk.offset(1) + i * walk.step(1)) * g.k * g.n,
                       out + (walk.position() + i) * g.m * g.n);
    }
  }
}

void Product(OpContext& op, const MatmulGeometry& geometry, const Tensor& x, const Tensor& y) {
  const DataType type = CommonType(x.dtype, y.dtype);
  if (type < DataType::kInt32) Unsupported("matrices of {} cannot be multiplied", type);
  Tensor& out = op.Output("Out", type, geometry.out);
  if (!op.computing() || out.size() == 0) return;
  VisitDataType<WorkingTypes>(WorkingType(type), [&]<typename T>() {
    FillAs<T>(op, out, [&](T* result) { MultiplyBatches(op, geometry, x, y, result); });
  });
}

void Matmul(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor& y = op.Input("Y");
  Product(op, op.Keep([&] { return ParseMatmul(op.node(), x.shape, y.shape); }), x, y);
}

void Dot(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor& y = op.Input("Y");
  Require(x.rank() > 0 && x.shape == y.shape, "X and Y must be vectors, or rows, of one shape");
  const Shape batch = x.shape.Slice(0, x.rank() - 1);
  MatmulGeometry geometry{batch, batch, batch, 1, 1, x.shape.back(), false, false, batch};
  if (op.Attr<bool>("scalar_as_vector", false)) geometry.out.push_back(1);
  Product(op, geometry, x, y);
}

// Gauss-Jordan elimination with partial pivoting. It uses up `matrix`.
void Invert(int64_t n, double* matrix, double* inverse) {
  for (int64_t i = 0; i < n * n; ++i) inverse[i] = i / n == i % n ? 1 : 0;
  for (int64_t column = 0; column < n; ++column) {
    int64_t best = column;
    for (int64_t row = column + 1; row < n; ++row) {
      if (std::abs(matrix[row * n + column]) > std::abs(matrix[best * n + column])) best = row;
    }
    const double pivot = matrix[best * n + column];
    Require(pivot != 0, "a matrix is singular");
    for (double* half : {matrix, inverse}) {
      for (int64_t i = 0; i < n; ++i) {
        std::swap(half[best * n + i], half[column * n + i]);
        half[column * n + i] /= pivot;
      }
    }
    for (int64_t row = 0; row < n; ++row) {
      if (row == column) continue;
      const double factor = matrix[row * n + column];
      for (double* half : {matrix, inverse}) {
        for (int64_t i = 0; i < n; ++i) half[row * n + i] -= factor * half[column * n + i];
      }
    }
  }
}

void Inverse(OpContext& op) {
  const Tensor& x = op.Input("Input");
  RequireReal(x.dtype);
  Require(x.rank() >= 2 && x.shape.back() == x.shape[x.rank() - 2], "the matrices must be square");
  Tensor& out = op.Output("Output", x.dtype, x.shape);
  if (!op.computing()) return;
  const int64_t n = x.shape.back();
  double* matrices = op.Scratch<double>(x.size()).data();
  ConvertElements(x.dtype, x.bytes, DataType::kFloat64, matrices, x.size());
  FillAs<double>(op, out, [&](double* result) {
    for (int64_t at = 0; at < x.size(); at += n * n) Invert(n, matrices + at, result + at);
  });
}

// A vector loses its one axis, and a matrix keeps one of its two.
void MatmulTypes(TypeContext& op) {
  const ir::Type x = op.Input("X");
  const ir::Type y = op.Input("Y");
  const Rank rank = RankPlus(LargerRank(x.rank, y.rank), x.rank == 1 || y.rank == 1 ? -1 : 0);
  op.AllOutputs(op.Result(CommonDtype(x.dtype, y.dtype), rank));
}

void MulTypes(TypeContext& op) {
  const ir::Type y = op.Input("Y");
  const int64_t rows = op.Attr<int>("x_num_col_dims", 1);
  op.AllOutputs({CommonDtype(op.main().dtype, y.dtype),
                 RankPlus(y.rank, rows - op.Attr<int>("y_num_col_dims", 1))});
}

void DotTypes(TypeContext& op) {
  const ir::Type x = op.main();
  op.AllOutputs({CommonDtype(x.dtype, op.Input("Y").dtype),
                 RankPlus(x.rank, op.Attr<bool>("scalar_as_vector", false) ? 0 : -1)});
}

double ProductCost(const CostContext& op) {
  const Shape y = op.Input("Y");
  return 2 * op.OutputSize() * static_cast<double>(ParseMatmul(op.node, op.Input("X"), y).k);
}

double DotCost(const CostContext& op) { return 2 * op.InputSize("X"); }

double InverseCost(const CostContext& op) {
  const Shape x = AtLeastVector(op.Input("Input"));
  return 2 * op.OutputSize() * static_cast<double>(x.back());
}

}  // namespace

MatmulGeometry ParseMatmul(const ir::Node& node, const Shape& x, const Shape& y) {
  if (node.Is("mul")) return ParseMul(node.attrs, x, y);
  Require(x.rank() > 0 && y.rank() > 0, "a 0-D tensor is not a matrix");
  // A vector is a row on the left and a column on the right, and is never transposed.
  const int x_batch_rank = std::max(x.rank() - 2, 0);
  const int y_batch_rank = std::max(y.rank() - 2, 0);
  const Broadcast batches = BroadcastShapes(x.Slice(0, x_batch_rank), y.Slice(0, y_batch_rank));
  MatmulGeometry geometry{batches.x, batches.y, batches.out};
  geometry.transpose_x = x.rank() > 1 && node.attrs.GetAttr<bool>("trans_x", false);
  geometry.transpose_y = y.rank() > 1 && node.attrs.GetAttr<bool>("trans_y", false);
  geometry.k = geometry.transpose_x ? x[x_batch_rank] : x.back();
  RequireSameDepth(geometry.k, geometry.transpose_y ? y.back() : y[y_batch_rank]);
  Shape out = batches.out;
  if (x.rank() > 1) out.push_back(geometry.m = geometry.transpose_x ? x.back() : x[x_batch_rank]);
  if (y.rank() > 1) out.push_back(geometry.n = geometry.transpose_y ? y[y_batch_rank] : y.back());
  const bool as_vector = out.rank() == 0 && node.attrs.GetAttr<bool>("scalar_as_vector", false);
  geometry.out = as_vector ? Shape{1} : out;
  return geometry;
}

std::span<const OpDef> MatmulOps() {
  static constexpr OpDef kOps[] = {
      {"matmul_v2", "X Y; trans_x trans_y", "Out", Matmul, MatmulTypes, ProductCost,
       kLayer | kCanGiveScalar},
      {"mul", "X Y; x_num_col_dims y_num_col_dims", "Out", Matmul, MulTypes, ProductCost, kLayer},
      {"dot", "X Y", "Out", Dot, DotTypes, DotCost, kCanGiveScalar},
      {"inverse", "Input", "Output", Inverse, SameRank, InverseCost},
  };
  return kOps;
}

}  // namespace oarlock::ops
