// What the ops of linear algebra share: a tensor seen as a batch of matrices.
#pragma once

#include "lite/core/cancellation.h"
#include "lite/ops/common/wide.h"
#include "lite/ops/math/decompositions.h"

namespace oarlock::ops {

// The last two axes are the rows and the columns.
struct MatrixBatch {
  explicit MatrixBatch(const Shape& shape) {
    Require(shape.rank() >= 2, "the shape {} is not that of matrices", shape);
    batch = shape.Slice(0, shape.rank() - 2);
    rows = shape[shape.rank() - 2];
    columns = shape.back();
  }
  // These have elements, in scratch memory: a copy of those of `tensor`, or zeros.
  MatrixBatch(OpContext& op, const Tensor& tensor) : MatrixBatch(tensor.shape) {
    values = CopyOfValues(op, tensor);
  }
  MatrixBatch(OpContext& op, const Shape& shape) : MatrixBatch(shape) {
    values = Zeros(op, shape.size());
  }

  int64_t count() const { return batch.size(); }
  int64_t shorter_dim() const { return std::min(rows, columns); }
  Matrix operator[](int64_t index) const {
    return {values.data() + index * rows * columns, rows, columns};
  }
  // The same at the start of a long computation, where a cancelled run ends.
  Matrix Start(int64_t index) const {
    FailIfStopped();
    return (*this)[index];
  }
  // The shape of a tensor that has `dims` in place of each matrix.
  Shape Each(std::initializer_list<int64_t> dims) const {
    Shape shape = batch;
    for (const int64_t dim : dims) shape.push_back(dim);
    return shape;
  }

  Shape batch;
  int64_t rows;
  int64_t columns;
  std::span<double> values;
};

inline MatrixBatch SquareMatrices(const Tensor& tensor) {
  const MatrixBatch matrices(tensor.shape);
  Require(matrices.rows == matrices.columns, "the matrices must be square");
  return matrices;
}

inline void TransposeSquare(Matrix a) {
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < i; ++j) std::swap(a(i, j), a(j, i));
  }
}

// The order of a decomposition's work: the size of the first input times its shorter dimension.
double DecompositionCost(const CostContext& op);

}  // namespace oarlock::ops
