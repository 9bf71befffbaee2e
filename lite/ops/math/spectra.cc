// Orthogonal decompositions of matrices, and what follows from singular values. The sign of a
// singular vector or an eigenvector is a free choice, and may differ from Paddle's.
#include <cfloat>

#include "lite/ops/common/broadcast.h"
#include "lite/ops/families.h"
#include "lite/ops/math/matrix_batch.h"

namespace oarlock::ops {
namespace {

MatrixBatch FiniteMatrices(OpContext& op, const Tensor& x) {
  const MatrixBatch matrices(op, x);
  Require(std::ranges::all_of(matrices.values, [](double value) { return std::isfinite(value); }),
          "a matrix holds NaN or infinity");
  return matrices;
}

void RequireElements(const MatrixBatch& shape) {
  Require(shape.shorter_dim() > 0, "a matrix has no elements");
}

double Epsilon(DataType type) { return type == DataType::kFloat64 ? DBL_EPSILON : FLT_EPSILON; }

struct Svd {
  Svd(OpContext& op, const MatrixBatch& a, bool full)
      : shorter(a.shorter_dim()),
        u(op, a.Each({a.rows, full ? a.rows : shorter})),
        vh(op, a.Each({full ? a.columns : shorter, a.columns})),
        values(Zeros(op, a.count() * shorter)) {
    for (int64_t i = 0; i < a.count(); ++i) FactorSvd(a.Start(i), u[i], ValuesOf(i), vh[i]);
  }
  std::span<double> ValuesOf(int64_t index) const {
    return values.subspan(index * shorter, shorter);
  }

  int64_t shorter;
  MatrixBatch u;
  MatrixBatch vh;
  std::span<double> values;
};

void SingularValues(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const MatrixBatch shape(x.shape);
  RequireElements(shape);
  const bool full = op.Attr<bool>("full_matrices", false);
  const int64_t shorter = shape.shorter_dim();
  Tensor& u = op.Output("U", x.dtype, shape.Each({shape.rows, full ? shape.rows : shorter}));
  Tensor& s = op.Output("S", x.dtype, shape.Each({shorter}));
  Tensor& vh =
      op.Output("VH", x.dtype, shape.Each({full ? shape.columns : shorter, shape.columns}));
  if (!MustFill(op, s)) return;
  const Svd svd(op, FiniteMatrices(op, x), full);
  Store(svd.u.values, u);
  Store(svd.values, s);
  Store(svd.vh.values, vh);
}

// The mode "r" gives an empty Q.
void Qr(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const MatrixBatch shape(x.shape);
  RequireElements(shape);
  const std::string_view mode = op.Attr<std::string>("mode", "reduced");
  Require(mode == "reduced" || mode == "complete" || mode == "r", "the mode {} is not known", mode);
  const int64_t inner = mode == "complete" ? shape.rows : shape.shorter_dim();
  const Shape q_shape = shape.Each({shape.rows, inner});
  Tensor& out_q = op.Output("Q", x.dtype, mode == "r" ? Shape{0} : q_shape);
  Tensor& out_r = op.Output("R", x.dtype, shape.Each({inner, shape.columns}));
  if (!MustFill(op, out_r)) return;
  const MatrixBatch a(op, x), q(op, q_shape), r(op, out_r.shape);
  for (int64_t i = 0; i < a.count(); ++i) FactorQr(a.Start(i), q[i], r[i]);
  Store(q.values, out_q);
  Store(r.values, out_r);
}

// Replaces each matrix with its eigenvectors.
std::span<double> Eigenvalues(OpContext& op, const MatrixBatch& a, bool from_upper) {
  const std::span<double> values = op.Scratch<double>(a.count() * a.rows);
  for (int64_t i = 0; i < a.count(); ++i) {
    if (from_upper) TransposeSquare(a[i]);
    Require(FindEigenvectors(a.Start(i), values.subspan(i * a.rows, a.rows)),
            "the eigenvalues do not converge");
  }
  return values;
}

void Eigh(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const MatrixBatch shape = SquareMatrices(x);
  const std::string_view triangle = op.Attr<std::string>("UPLO", "L");
  Require(triangle == "L" || triangle == "U", "UPLO must be L or U, not {}", triangle);
  Tensor& values = op.Output("Eigenvalues", x.dtype, shape.Each({shape.rows}));
  Tensor& vectors = op.Output("Eigenvectors", x.dtype, x.shape);
  if (!MustFill(op, values)) return;
  const MatrixBatch a(op, x);
  Store(Eigenvalues(op, a, triangle == "U"), values);
  Store(a.values, vectors);
}

// Counts the singular values above both an absolute tolerance and one that is relative to the
// largest. The default is the relative error that rounding leaves.
void MatrixRank(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const MatrixBatch shape(x.shape);
  RequireElements(shape);
  const bool hermitian = op.Attr<bool>("hermitian", false);
  if (hermitian) SquareMatrices(x);
  const Tensor* absolute = op.OptionalInput("TolTensor");
  const Tensor* relative = op.OptionalInput("RtolTensor");
  Shape batch = shape.batch;
  for (const Tensor* tolerance : {absolute, relative}) {
    if (tolerance != nullptr) batch = BroadcastShapes(batch, tolerance->shape).out;
  }
  Tensor& out = op.Output("Out", TypeAttr(op, "dtype", DataType::kInt32), ResultShape(op, batch));
  if (!MustFill(op, out)) return;

  MatrixBatch wide = shape;
  wide.batch = batch;
  const MatrixBatch a =
      FiniteMatrices(op, BroadcastTo(op, x, wide.Each({wide.rows, wide.columns})));
  const std::span<double> all = hermitian ? Eigenvalues(op, a, false) : Svd(op, a, false).values;
  for (double& value : all) value = std::abs(value);
  const auto read = [&](const Tensor* tolerance) {
    return tolerance != nullptr ? Values(op, BroadcastTo(op, *tolerance, batch)) : Floats();
  };
  const Floats atols = read(absolute);
  const Floats rtols = read(relative);
  const bool by_default = op.Attr<bool>("use_default_tol", true);
  const bool default_if_zero = op.Attr<bool>("default_rtol_if_no_atol", false);
  const double rounding = Epsilon(x.dtype) * static_cast<double>(std::max(a.rows, a.columns));
  const std::span<int64_t> ranks = op.Scratch<int64_t>(a.count());
  for (int64_t i = 0; i < a.count(); ++i) {
    const Floats values = all.subspan(i * a.shorter_dim(), a.shorter_dim());
    const double atol = atols.empty() ? op.Attr<double>("tol", 0) : atols[i];
    const bool rounds = default_if_zero ? atol == 0 : by_default;
    const double rtol = !rtols.empty() ? rtols[i] : rounds ? rounding : 0;
    const double least = std::max(atol, rtol * std::ranges::max(values));
    ranks[i] = std::ranges::count_if(values, [=](double s) { return s > least; });
  }
  Store(ranks, out);
}

// Adds to `x` the shortest solution that minimises |a x - b|, and returns the rank of `a`.
int64_t AddShortestSolution(const Svd& svd, int64_t index, double cutoff, Matrix b, Matrix x) {
  const Floats s = svd.ValuesOf(index);
  int64_t rank = 0;
  for (; rank < svd.shorter && s[rank] > cutoff * s[0]; ++rank) {
    for (int64_t column = 0; column < b.columns; ++column) {
      double weight = 0;
      for (int64_t row = 0; row < b.rows; ++row) weight += svd.u[index](row, rank) * b(row, column);
      weight /= s[rank];
      for (int64_t row = 0; row < x.rows; ++row)
        x(row, column) += weight * svd.vh[index](rank, row);
    }
  }
  return rank;
}

// Every driver is computed by singular values. As in Paddle, the driver decides which of the other
// results are empty, and residuals exist only for tall matrices of full rank.
void LeastSquares(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const Tensor& y = RealInput(op, "Y");
  const MatrixBatch a = FiniteMatrices(op, x), b(op, y);
  RequireElements(a);
  Require(a.batch == b.batch && a.rows == b.rows, "X and Y may differ only in their columns");
  const std::string_view driver = op.Attr<std::string>("driver", "gels");
  const double given = FloatArgument(op, "rcond", "rcond", 0);
  const double cutoff = driver == "gels" ? 0 : given < 0 ? Epsilon(x.dtype) : given;
  const Svd svd(op, a, false);
  const MatrixBatch solutions(op, a.Each({a.columns, b.columns}));
  const std::span<int64_t> ranks = op.Scratch<int64_t>(a.count());
  const std::span<double> residuals = Zeros(op, a.count() * b.columns);
  for (int64_t i = 0; i < a.count(); ++i) {
    ranks[i] = AddShortestSolution(svd, i, cutoff, b[i], solutions[i]);
    for (int64_t at = 0; at < b.rows * b.columns; ++at) {
      const int64_t row = at / b.columns, column = at % b.columns;
      double error = b[i](row, column);
      for (int64_t k = 0; k < a.columns; ++k) error -= a[i](row, k) * solutions[i](k, column);
      residuals[i * b.columns + column] += error * error;
    }
  }
  const bool has_residuals =
      a.rows > a.columns && driver != "gelsy" && std::ranges::count(ranks, a.columns) == a.count();
  const bool has_values = driver == "gelsd" || driver == "gelss";
  Store(solutions.values, op.Output("Solution", x.dtype, a.Each({a.columns, b.columns})));
  Store(residuals, op.Output("Residuals", x.dtype, has_residuals ? a.Each({b.columns}) : Shape{0}));
  Store(ranks, op.Output("Rank", DataType::kInt32, driver == "gels" ? Shape{0} : a.batch));
  Store(svd.values,
        op.Output("SingularValues", x.dtype, has_values ? a.Each({svd.shorter}) : Shape{0}));
}

// For an op that gives matrices, and a vector of values for each.
void SpectrumTypes(TypeContext& op) {
  SameRank(op);
  for (const char* slot : {"S", "Eigenvalues"}) {
    op.Output(slot, {op.main().dtype, RankPlus(op.main().rank, -1)});
  }
}

void QrTypes(TypeContext& op) {
  SameRank(op);
  if (op.Attr<std::string>("mode", "") == "r") op.Output("Q", {op.main().dtype, 1});
}

void MatrixRankTypes(TypeContext& op) {
  Rank rank = RankPlus(op.main().rank, -2);
  for (const char* slot : {"TolTensor", "RtolTensor"}) {
    if (op.Has(slot)) rank = LargerRank(rank, op.Input(slot).rank);
  }
  op.AllOutputs(op.Result(op.TypeAttr("dtype", DataType::kInt32), rank));
}

void LeastSquaresTypes(TypeContext& op) {
  const ir::Type x = op.main();
  op.AllOutputs({x.dtype, x.rank == 2 ? Rank(1) : std::nullopt});
  op.Output("Solution", {x.dtype, x.rank});
  const bool has_rank = op.Attr<std::string>("driver", "gels") != "gels";
  op.Output("Rank", {DataType::kInt32, has_rank ? RankPlus(x.rank, -2) : 1});
}

}  // namespace

std::span<const OpDef> SpectrumOps() {
  static constexpr OpDef kOps[] = {
      {"eigh", "X; UPLO", "Eigenvalues Eigenvectors", Eigh, SpectrumTypes, DecompositionCost},
      {"lstsq", "X Y rcond; rcond driver", "Solution Residuals Rank SingularValues", LeastSquares,
       LeastSquaresTypes, DecompositionCost, kSizedInRun | kCanGiveScalar},
      {"matrix_rank",
       "X TolTensor RtolTensor; dtype tol hermitian use_default_tol default_rtol_if_no_atol", "Out",
       MatrixRank, MatrixRankTypes, DecompositionCost, kCanGiveScalar},
      {"qr", "X; mode", "Q R", Qr, QrTypes, DecompositionCost},
      {"svd", "X; full_matrices", "U S VH", SingularValues, SpectrumTypes, DecompositionCost},
  };
  return kOps;
}

}  // namespace oarlock::ops
