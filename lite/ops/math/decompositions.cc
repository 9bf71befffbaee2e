#include "lite/ops/math/decompositions.h"

// The matrices are small, and Eigen's vector code would double this file's size and build time.
#define EIGEN_DONT_VECTORIZE
// By default Eigen takes up to 128 KB at a time from the stack, which is all that some threads
// have.
#define EIGEN_STACK_ALLOCATION_LIMIT 8192
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <algorithm>
#include <vector>

namespace oarlock::ops {
namespace {

// Every decomposition is of this one type.
using Dense = Eigen::MatrixXd;

Dense Load(Matrix from) {
  Dense dense(from.rows, from.columns);
  for (int64_t i = 0; i < from.rows; ++i) {
    for (int64_t j = 0; j < from.columns; ++j) dense(i, j) = from(i, j);
  }
  return dense;
}

// Fills `to` from the top left corner of `dense`.
void Save(const Dense& dense, Matrix to) {
  for (int64_t i = 0; i < to.rows; ++i) {
    for (int64_t j = 0; j < to.columns; ++j) to(i, j) = dense(i, j);
  }
}

Dense Transposed(const Dense& dense) { return dense.transpose(); }

// Householder reflections, one column at a time. They leave R in `a` and give the first `columns`
// of Q. Eigen's HouseholderQR adds a blocked form, which is most of its code.
Dense Reflect(Dense& a, int64_t columns) {
  const int64_t rows = a.rows();
  const int64_t steps = std::min<int64_t>(rows, a.cols());
  Eigen::VectorXd factors(steps);
  Eigen::VectorXd workspace(std::max<int64_t>(a.cols(), columns));
  const auto apply = [&](int64_t step, Dense& to, int64_t first_column) {
    to.bottomRightCorner(rows - step, to.cols() - first_column)
        .applyHouseholderOnTheLeft(a.col(step).tail(rows - step - 1), factors[step],
                                   workspace.data());
  };
  for (int64_t step = 0; step < steps; ++step) {
    double diagonal = 0;
    a.col(step).tail(rows - step).makeHouseholderInPlace(factors[step], diagonal);
    a(step, step) = diagonal;
    apply(step, a, step + 1);
  }
  Dense q = Dense::Identity(rows, columns);
  for (int64_t step = steps - 1; step >= 0; --step) {
    apply(step, q, step);
    a.col(step).tail(rows - step - 1).setZero();
  }
  return q;
}

}  // namespace

void FactorLu(Matrix a, std::span<int64_t> swaps) {
  const Eigen::PartialPivLU<Dense> lu(Load(a));
  Save(lu.matrixLU(), a);
  // Eigen tells where each row ends up.
  std::vector<int> places(lu.permutationP().indices().begin(), lu.permutationP().indices().end());
  for (int i = 0; i < a.rows; ++i) {
    swaps[i] = std::find(places.begin() + i, places.end(), i) - places.begin();
    std::swap(places[i], places[swaps[i]]);
  }
}

void SolveTriangular(Matrix a, Triangle triangle, Matrix b) {
  Dense matrix = Load(a);
  Dense x = Load(b);
  if (triangle == Triangle::kUnitLower) matrix.diagonal().setOnes();
  // An upper triangle is a lower one whose rows and columns are in reverse order.
  const bool reversed = triangle == Triangle::kUpper;
  if (reversed) {
    std::reverse(matrix.data(), matrix.data() + matrix.size());
    std::reverse(x.data(), x.data() + x.size());
  }
  for (auto column : x.colwise()) matrix.triangularView<Eigen::Lower>().solveInPlace(column);
  if (reversed) std::reverse(x.data(), x.data() + x.size());
  Save(x, b);
}

bool FactorCholesky(Matrix a) {
  const Eigen::LLT<Dense> llt(Load(a));
  Save(llt.matrixLLT(), a);
  for (int64_t i = 0; i < a.rows; ++i) std::fill(&a(i, i) + 1, &a(i, 0) + a.columns, 0);
  return llt.info() == Eigen::Success;
}

void FactorQr(Matrix a, Matrix q, Matrix r) {
  Dense reflected = Load(a);
  Save(Reflect(reflected, q.columns), q);
  Save(reflected, r);
}

// The tall one of `a` and its transpose is Q R, which leaves only the square R to decompose.
void FactorSvd(Matrix a, Matrix u, std::span<double> s, Matrix vh) {
  const bool wide = a.columns > a.rows;
  const int64_t shorter = std::ssize(s);
  Dense tall = wide ? Transposed(Load(a)) : Load(a);
  Dense left = Reflect(tall, wide ? vh.rows : u.columns);
  const Eigen::JacobiSVD<Dense, Eigen::NoQRPreconditioner> svd(
      tall.topRows(shorter), Eigen::ComputeFullU | Eigen::ComputeFullV);
  if (svd.info() != Eigen::Success) {  // The squares of the elements overflowed.
    std::ranges::fill(s, std::numeric_limits<double>::quiet_NaN());
    return;
  }
  left.leftCols(shorter) = Dense(left.leftCols(shorter).lazyProduct(svd.matrixU()));
  std::copy_n(svd.singularValues().data(), shorter, s.begin());
  Save(wide ? svd.matrixV() : left, u);
  Save(Transposed(wide ? left : svd.matrixV()), vh);
}

bool FindEigenvectors(Matrix a, std::span<double> values) {
  const Eigen::SelfAdjointEigenSolver<Dense> solver(Load(a));
  if (solver.info() != Eigen::Success) return false;
  std::copy_n(solver.eigenvalues().data(), a.rows, values.begin());
  Save(solver.eigenvectors(), a);
  return true;
}

}  // namespace oarlock::ops
