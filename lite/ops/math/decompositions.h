// Dense linear algebra on one row-major matrix of doubles. Eigen does the work, in one source file
// because it is slow to compile. It allocates its own workspace, of a few times the matrix's size.
// No dimension may be 0.
#pragma once

#include <cstdint>
#include <span>

namespace oarlock::ops {

struct Matrix {
  double* data;
  int64_t rows;
  int64_t columns;

  double& operator()(int64_t row, int64_t column) const { return data[row * columns + column]; }
};

// Replaces the square `a` with L below the diagonal and U from there on, where L has ones on its
// diagonal and L U is `a` after swapping each row i in turn with row `swaps[i]`.
void FactorLu(Matrix a, std::span<int64_t> swaps);

enum class Triangle : uint8_t { kLower, kUnitLower, kUpper };
// Replaces `b` with the x for which a x = b. Only the given triangle of `a` is read.
void SolveTriangular(Matrix a, Triangle triangle, Matrix b);

// Replaces `a`, of which the lower triangle is read, with the lower triangular L for which
// L L' = a. It returns false unless `a` is positive definite.
bool FactorCholesky(Matrix a);

// a = q r, where q has orthonormal columns and r is upper triangular. `q` has as many columns as
// `a` has rows, or as its shorter dimension.
void FactorQr(Matrix a, Matrix q, Matrix r);

// a = u diag(s) vh, with `s` in falling order. `u` and `vh` are square, or else as narrow as the
// shorter dimension of `a`, whose elements must be finite.
void FactorSvd(Matrix a, Matrix u, std::span<double> s, Matrix vh);

// The rising eigenvalues of the symmetric `a`, of which the lower triangle is read. The
// eigenvectors replace `a`, one in each column. It returns false if the method does not converge.
bool FindEigenvectors(Matrix a, std::span<double> values);

}  // namespace oarlock::ops
