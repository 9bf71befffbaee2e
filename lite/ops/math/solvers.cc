// Linear systems, determinants, and the triangular factors that they rest on.
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/matrix_product.h"
#include "lite/ops/families.h"
#include "lite/ops/math/matrix_batch.h"

namespace oarlock::ops {
namespace {

void SwapRows(Matrix a, int64_t i, int64_t j) {
  if (i != j) std::swap_ranges(&a(i, 0), &a(i, 0) + a.columns, &a(j, 0));
}

void SolveFactored(Matrix lu, Ints swaps, Matrix b) {
  for (int64_t i = 0; i < lu.rows; ++i) SwapRows(b, i, swaps[i]);
  SolveTriangular(lu, Triangle::kUnitLower, b);
  SolveTriangular(lu, Triangle::kUpper, b);
}

// It uses up `a`.
void SolveGeneral(Matrix a, std::span<int64_t> swaps, Matrix b) {
  FactorLu(a, swaps);
  for (int64_t i = 0; i < a.rows; ++i) Require(a(i, i) != 0, "a matrix is singular");
  SolveFactored(a, swaps, b);
}

// Square matrices and right-hand sides, broadcast to one batch. Out has the solutions.
struct Systems {
  // `as_vectors` says that each right-hand side is one column, without an axis of its own.
  Systems(OpContext& op, const Tensor& matrices, const Tensor& sides, bool as_vectors = false)
      : a(SquareMatrices(matrices)), b(a) {
    Tensor columns{sides.dtype, sides.shape, sides.bytes};
    if (as_vectors) columns.shape.push_back(1);
    b = MatrixBatch(columns.shape);
    Require(b.rows == a.rows, "{} equations cannot have {} right-hand sides", a.rows, b.rows);
    a.batch = b.batch = BroadcastShapes(a.batch, b.batch).out;
    out = &op.Output("Out", CommonType(matrices.dtype, sides.dtype),
                     as_vectors ? b.Each({b.rows}) : b.Each({b.rows, b.columns}));
    if (!MustFill(op, *out)) return;
    a = MatrixBatch(op, BroadcastTo(op, matrices, a.Each({a.rows, a.rows})));
    b = MatrixBatch(op, BroadcastTo(op, columns, b.Each({b.rows, b.columns})));
    count = a.count();
  }

  // `solve(index)` replaces b[index] with its solution.
  template <typename Solve>
  void SolveEach(Solve solve) const {
    for (int64_t i = 0; i < count; ++i) {
      FailIfStopped();
      solve(i);
    }
    if (count > 0) Store(b.values, *out);
  }

  MatrixBatch a;
  MatrixBatch b;
  Tensor* out = nullptr;
  int64_t count = 0;  // 0 if there is nothing to compute.
};

void Solve(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const Tensor& y = RealInput(op, "Y");
  const bool as_vectors =
      y.rank() == 1 || (x.rank() > 0 && y.shape == x.shape.Slice(0, x.rank() - 1));
  const Systems systems(op, x, y, as_vectors);
  const std::span<int64_t> swaps = op.Scratch<int64_t>(systems.a.rows);
  systems.SolveEach([&](int64_t i) { SolveGeneral(systems.a[i], swaps, systems.b[i]); });
}

void TriangularSolve(OpContext& op) {
  const Systems systems(op, RealInput(op, "X"), RealInput(op, "Y"));
  const bool transpose = op.Attr<bool>("transpose", false);
  const bool upper = op.Attr<bool>("upper", true) != transpose;
  const bool unit = op.Attr<bool>("unitriangular", false);
  systems.SolveEach([&](int64_t i) {
    const Matrix a = systems.a[i];
    if (transpose) TransposeSquare(a);
    for (int64_t k = 0; unit && k < a.rows; ++k) a(k, k) = 1;
    SolveTriangular(a, upper ? Triangle::kUpper : Triangle::kLower, systems.b[i]);
  });
}

// Y holds the Cholesky factors, and X the right-hand sides.
void CholeskySolve(OpContext& op) {
  const Systems systems(op, RealInput(op, "Y"), RealInput(op, "X"));
  const bool upper = op.Attr<bool>("upper", false);
  systems.SolveEach([&](int64_t i) {
    if (upper) TransposeSquare(systems.a[i]);
    SolveTriangular(systems.a[i], Triangle::kLower, systems.b[i]);
    TransposeSquare(systems.a[i]);
    SolveTriangular(systems.a[i], Triangle::kUpper, systems.b[i]);
  });
}

// Paddle's pivots count rows from 1.
Ints SwapsFromPivots(OpContext& op, const Tensor& pivots, int64_t rows) {
  const std::span<int64_t> swaps = op.Scratch<int64_t>(pivots.size());
  std::ranges::transform(Values<int64_t>(op, pivots), swaps.begin(), [&](int64_t pivot) {
    Require(pivot >= 1 && pivot <= rows, "the pivot {} is outside {} rows", pivot, rows);
    return pivot - 1;
  });
  return swaps;
}

void LuSolve(OpContext& op) {
  const Systems systems(op, RealInput(op, "Lu"), RealInput(op, "X"));
  const bool transpose = op.Attr<std::string>("trans", "N") != "N";
  if (systems.count == 0) return;
  const int64_t n = systems.a.rows;
  const Ints all = SwapsFromPivots(op, BroadcastTo(op, op.Input("Pivots"), systems.a.Each({n})), n);
  systems.SolveEach([&](int64_t i) {
    const Matrix lu = systems.a[i];
    const Matrix b = systems.b[i];
    const Ints swaps = all.subspan(i * n, n);
    if (!transpose) return SolveFactored(lu, swaps, b);
    TransposeSquare(lu);
    SolveTriangular(lu, Triangle::kLower, b);
    for (int64_t k = 0; k < n; ++k) lu(k, k) = 1;
    SolveTriangular(lu, Triangle::kUpper, b);
    for (int64_t k = n - 1; k >= 0; --k) SwapRows(b, k, swaps[k]);
  });
}

void Cholesky(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  SquareMatrices(x);
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  const bool upper = op.Attr<bool>("upper", false);
  const MatrixBatch a(op, x);
  for (int64_t i = 0; i < a.count(); ++i) {
    if (upper) TransposeSquare(a[i]);
    Require(FactorCholesky(a.Start(i)), "a matrix is not positive definite");
    if (upper) TransposeSquare(a[i]);
  }
  Store(a.values, out);
}

// A matrix that is not square is padded with zeros, which no pivot ever chooses. Infos tells
// the first pivot that is 0; for one matrix it is 0-D only in Paddle 3, whose nodes have
// scalar_infos.
void Lu(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  if (!op.Attr<bool>("pivots", true)) Unsupported("it always pivots");
  const MatrixBatch shape(x.shape);
  const int64_t shorter = shape.shorter_dim();
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  Tensor& pivots = op.Output("Pivots", DataType::kInt32, shape.Each({shorter}));
  Tensor& infos =
      op.Output("Infos", DataType::kInt32,
                op.Attr<bool>("scalar_infos", false) ? shape.batch : AtLeastVector(shape.batch));
  if (!op.computing()) return;
  std::ranges::fill(infos.values<int32_t>(), 0);
  if (out.size() == 0) return;
  const MatrixBatch a(op, x);
  const int64_t n = std::max(a.rows, a.columns);
  const MatrixBatch square(op, Shape{n, n});
  const std::span<int64_t> swaps = op.Scratch<int64_t>(n);
  const Shape size{a.rows, a.columns};
  for (int64_t i = 0; i < a.count(); ++i) {
    std::ranges::fill(square.values, 0);
    CopyStrided(DataType::kFloat64, size, a[i].data, size.Strides(), square[0].data, {n, 1});
    FactorLu(square.Start(0), swaps);
    CopyStrided(DataType::kFloat64, size, square[0].data, {n, 1}, a[i].data, size.Strides());
    for (int64_t k = shorter - 1; k >= 0; --k) {
      pivots.data<int32_t>()[i * shorter + k] = static_cast<int32_t>(swaps[k] + 1);
      if (a[i](k, k) == 0) infos.data<int32_t>()[i] = static_cast<int32_t>(k + 1);
    }
  }
  Store(a.values, out);
}

void LuUnpack(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const MatrixBatch shape(x.shape);
  const int64_t shorter = shape.shorter_dim();
  RequireShape(op.Input("Pivots"), shape.Each({shorter}), "Pivots");
  Tensor& out_p = op.Output("Pmat", x.dtype, shape.Each({shape.rows, shape.rows}));
  Tensor& out_l = op.Output("L", x.dtype, shape.Each({shape.rows, shorter}));
  Tensor& out_u = op.Output("U", x.dtype, shape.Each({shorter, shape.columns}));
  if (!MustFill(op, out_p)) return;
  const MatrixBatch lu(op, x), p(op, out_p.shape), l(op, out_l.shape), u(op, out_u.shape);
  const Ints swaps = SwapsFromPivots(op, op.Input("Pivots"), lu.rows);
  for (int64_t i = 0; i < lu.count(); ++i) {
    for (int64_t row = 0; row < lu.rows; ++row) {
      p[i](row, row) = 1;
      if (row < shorter) l[i](row, row) = 1;
      for (int64_t column = 0; column < lu.columns; ++column) {
        (column < row ? l : u)[i](row, column) = lu[i](row, column);
      }
    }
    for (int64_t k = shorter - 1; k >= 0; --k) SwapRows(p[i], k, swaps[i * shorter + k]);
  }
  Store(p.values, out_p);
  Store(l.values, out_l);
  Store(u.values, out_u);
}

// The determinants' signs, and then the logarithms of their magnitudes.
std::span<double> SignsAndLogarithms(OpContext& op, const Tensor& x) {
  const MatrixBatch a(op, x);
  const std::span<double> results = Zeros(op, CheckedMul(2, a.count()));
  const std::span<int64_t> swaps = op.Scratch<int64_t>(a.rows);
  for (int64_t i = 0; i < a.count(); ++i) {
    if (a.rows > 0) FactorLu(a.Start(i), swaps);
    double& sign = results[i] = 1;
    for (int64_t k = 0; k < a.rows; ++k) {
      const double pivot = a[i](k, k);
      sign = pivot == 0 ? 0 : (pivot < 0) != (swaps[k] != k) ? 0 - sign : sign;
      results[a.count() + i] += std::log(std::abs(pivot));
    }
  }
  return results;
}

void Determinant(OpContext& op) {
  const Tensor& x = RealInput(op, "Input");
  Tensor& out = op.Output("Out", x.dtype, ResultShape(op, SquareMatrices(x).batch));
  if (!MustFill(op, out)) return;
  const std::span<double> parts = SignsAndLogarithms(op, x);
  for (int64_t i = 0; i < out.size(); ++i) parts[i] *= std::exp(parts[out.size() + i]);
  Store(parts, out);
}

// Out stacks the signs and the logarithms, which Paddle 3 also gives apart.
void SlogDeterminant(OpContext& op) {
  const Tensor& x = RealInput(op, "Input");
  const Shape batch = ResultShape(op, SquareMatrices(x).batch);
  Shape stacked = batch;
  stacked.Insert(0, 2);
  Tensor& out = op.Output("Out", x.dtype, stacked);
  Tensor& signs = op.Output("Sign", x.dtype, batch);
  Tensor& logarithms = op.Output("Logdet", x.dtype, batch);
  if (!MustFill(op, out)) return;
  const Floats parts = SignsAndLogarithms(op, x);
  Store(parts, out);
  Store(parts, signs);
  Store(parts.subspan(signs.size()), logarithms);
}

void MatrixPower(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const int64_t n = SquareMatrices(x).rows;
  const int64_t exponent = op.Attr<int>("n");
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  const MatrixBatch bases(op, x), powers(op, x.shape), spare(op, Shape{n, n});
  const std::span<int64_t> swaps = op.Scratch<int64_t>(n);
  const auto set_identity = [&](Matrix a) {
    for (int64_t k = 0; k < n * n; ++k) a.data[k] = k % (n + 1) == 0 ? 1 : 0;
  };
  const auto multiply = [&](Matrix a, Matrix by) {
    MultiplyMatrices(n, n, n, a.data, by.data, spare[0].data);
    std::ranges::copy(spare.values, a.data);
  };
  for (int64_t i = 0; i < bases.count(); ++i) {
    if (exponent < 0) {
      set_identity(spare[0]);
      SolveGeneral(bases.Start(i), swaps, spare[0]);
      std::ranges::copy(spare.values, bases[i].data);
    }
    set_identity(powers[i]);
    for (int64_t rest = std::abs(exponent); rest > 0; rest /= 2) {
      if (rest % 2 != 0) multiply(powers[i], bases[i]);
      if (rest > 1) multiply(bases[i], bases[i]);
    }
  }
  Store(powers.values, out);
}

void SystemTypes(TypeContext& op) {
  const ir::Type x = op.Input("X");
  const ir::Type y = op.Input(op.Has("Lu") ? "Lu" : "Y");
  Rank rank = LargerRank(x.rank, y.rank);
  if (op.node().Is("solve") && y.rank == 1) {
    rank = RankPlus(x.rank, -1);
  } else if (op.node().Is("solve") && RankPlus(y.rank, 1) == x.rank) {
    rank = op.Likely(y.rank);  // The dimensions tell whether Y holds vectors.
  }
  op.AllOutputs({CommonDtype(x.dtype, y.dtype), rank});
}

void LuTypes(TypeContext& op) {
  SameRank(op);
  op.Output("Pivots", {DataType::kInt32, RankPlus(op.main().rank, -1)});
  op.Output("Infos", {DataType::kInt32, LargerRank(RankPlus(op.main().rank, -2),
                                                   op.Attr<bool>("scalar_infos", false) ? 0 : 1)});
}

void DeterminantTypes(TypeContext& op) {
  op.AllOutputs(op.Result(op.main().dtype, RankPlus(op.main().rank, -2)));
}

void SlogDeterminantTypes(TypeContext& op) {
  const ir::Type each = op.Result(op.main().dtype, RankPlus(op.main().rank, -2));
  op.AllOutputs(each);
  op.Output("Out", {each.dtype, RankPlus(each.rank, 1)});
}

}  // namespace

double DecompositionCost(const CostContext& op) {
  const Shape shape = op.Input(op.main_slot);
  return shape.rank() < 2
             ? 0
             : 2 * PerElement(op) * static_cast<double>(MatrixBatch(shape).shorter_dim());
}

std::span<const OpDef> SolverOps() {
  static constexpr OpDef kOps[] = {
      {"cholesky", "X; upper", "Out", Cholesky, SameRank, DecompositionCost},
      {"cholesky_solve", "Y X; upper", "Out", CholeskySolve, SystemTypes, DecompositionCost},
      {"determinant", "Input", "Out", Determinant, DeterminantTypes, DecompositionCost,
       kCanGiveScalar},
      {"lu", "X; pivots scalar_infos", "Out Pivots Infos", Lu, LuTypes, DecompositionCost,
       kCanGiveScalar},
      {"lu_solve", "Lu X Pivots; trans", "Out", LuSolve, SystemTypes, DecompositionCost},
      {"lu_unpack", "X Pivots", "Pmat L U", LuUnpack, SameRank, MovesData},
      {"matrix_power", "X; n", "Out", MatrixPower, SameRank, DecompositionCost},
      {"slogdeterminant", "Input", "Out Sign Logdet", SlogDeterminant, SlogDeterminantTypes,
       DecompositionCost, kCanGiveScalar},
      {"solve", "X Y", "Out", Solve, SystemTypes, DecompositionCost},
      {"triangular_solve", "X Y; upper transpose unitriangular", "Out", TriangularSolve,
       SystemTypes, DecompositionCost},
  };
  return kOps;
}

}  // namespace oarlock::ops
