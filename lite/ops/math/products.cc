// Products other than that of two matrices, and ops that scale a tensor by a norm.
#include <numeric>

#include "lite/core/cancellation.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/matrix_product.h"
#include "lite/ops/common/wide.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// The offsets in `out` of the elements of `shape`, whose steps along each axis are `scale` apart.
Ints SpreadOffsets(OpContext& op, const Shape& shape, const Shape& scale, const Shape& out) {
  Shape strides = out.Strides();
  for (int axis = 0; axis < out.rank(); ++axis) strides[axis] *= scale[axis];
  const std::span<int64_t> offsets = op.Scratch<int64_t>(shape.size());
  for (StridedWalk walk(shape, {strides}); !walk.done(); walk.Next()) {
    for (int64_t i = 0; i < walk.length(); ++i) {
      offsets[walk.position() + i] = walk.offset(0) + i * walk.step(0);
    }
  }
  return offsets;
}

void Kronecker(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor& y = op.Input("Y");
  Shape outer = x.shape;
  Shape inner = y.shape;
  while (outer.rank() < inner.rank()) outer.Insert(0, 1);
  while (inner.rank() < outer.rank()) inner.Insert(0, 1);
  Shape shape;
  for (int axis = 0; axis < outer.rank(); ++axis)
    shape.push_back(CheckedMul(outer[axis], inner[axis]));
  Tensor& out = op.Output("Out", CommonType(x.dtype, y.dtype), shape);
  if (!MustFill(op, out)) return;
  const Ints blocks = SpreadOffsets(op, outer, inner, shape);
  const Ints within = SpreadOffsets(op, inner, Shape::Filled(shape.rank(), 1), shape);
  VisitWide(out.dtype, [&]<typename T>() {
    const std::span<const T> a = Values<T>(op, x);
    const std::span<const T> b = Values<T>(op, y);
    const std::span<T> results = op.Scratch<T>(out.size());
    for (size_t i = 0; i < a.size(); ++i) {
      for (size_t j = 0; j < b.size(); ++j) results[blocks[i] + within[j]] = Times(a[i], b[j]);
    }
    Store(results, out);
  });
}

void Cross(OpContext& op) {
  constexpr int64_t kFirstAxisOfThree = 9;
  const Tensor& x = op.Input("X");
  const Tensor& y = op.Input("Y");
  RequireShape(y, x.shape, "Y");
  int64_t axis = op.Attr<int64_t>("dim", kFirstAxisOfThree);
  if (axis == kFirstAxisOfThree) axis = std::ranges::find(x.shape, 3) - x.shape.begin();
  Require(axis < x.rank(), "there is no axis of 3 elements");
  const AroundAxis around(x.shape, axis);
  Require(around.length == 3, "the axis has {} elements, not 3", around.length);
  Tensor& out = op.Output("Out", CommonType(x.dtype, y.dtype), x.shape);
  if (!MustFill(op, out)) return;
  VisitWide(out.dtype, [&]<typename T>() {
    const std::span<const T> a = Values<T>(op, x);
    const std::span<const T> b = Values<T>(op, y);
    const std::span<T> results = op.Scratch<T>(out.size());
    for (int64_t row = 0; row < around.rows(); ++row) {
      const auto at = [&](int64_t i) { return around.RowStart(row) + i % 3 * around.inner; };
      for (int64_t i = 0; i < 3; ++i) {
        results[at(i)] =
            Minus(Times(a[at(i + 1)], b[at(i + 2)]), Times(a[at(i + 2)], b[at(i + 1)]));
      }
    }
    Store(results, out);
  });
}

// Out[n, k] = X[n] Weight[k] Y[n]' + Bias[k]
void Bilinear(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const Tensor& weight = op.Input("Weight");
  RequireRank(x, 2, "X");
  RequireRank(weight, 3, "Weight");
  const int64_t rows = x.shape[0], outputs = weight.shape[0], width = weight.shape[2];
  RequireShape(x, {rows, weight.shape[1]}, "X");
  RequireShape(op.Input("Y"), {rows, width}, "Y");
  const Tensor* bias = OptionalSizedInput(op, "Bias", outputs);
  Tensor& out = op.Output("Out", x.dtype, {rows, outputs});
  if (!MustFill(op, out)) return;
  const Floats left = Values(op, x), right = Values(op, op.Input("Y")), w = Values(op, weight);
  const Floats offsets = bias != nullptr ? Values(op, *bias) : Zeros(op, outputs);
  const std::span<double> halfway = op.Scratch<double>(rows * width);
  const std::span<double> results = op.Scratch<double>(out.size());
  for (int64_t k = 0; k < outputs; ++k) {
    FailIfStopped();
    MultiplyMatrices(rows, width, x.shape[1], left.data(), w.data() + k * x.shape[1] * width,
                     halfway.data());
    for (int64_t row = 0; row < rows; ++row) {
      const Floats own = halfway.subspan(row * width, width);
      results[row * outputs + k] =
          std::inner_product(own.begin(), own.end(), right.data() + row * width, offsets[k]);
    }
  }
  Store(results, out);
}

double Length(Floats values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

// Divides Weight by its largest singular value, as estimated by power iteration from U and V.
void SpectralNorm(OpContext& op) {
  constexpr int64_t kMostIterations = 1000;
  const Tensor& weight = RealInput(op, "Weight");
  const AroundAxis around(weight.shape, op.Attr<int>("dim", 0));
  const int64_t rows = around.length, columns = around.rows();
  const Tensor& left = SizedInput(op, "U", rows);
  const Tensor& right = SizedInput(op, "V", columns);
  const int64_t iterations = SizeAttr(op, "power_iters", 0, 1);
  if (iterations > kMostIterations) Unsupported("power_iters is above {}", kMostIterations);
  Tensor& out = op.Output("Out", weight.dtype, weight.shape);
  if (!MustFill(op, out)) return;
  const Tensor grouped{weight.dtype, {around.outer, rows, around.inner}, weight.bytes};
  const double* matrix = Values(op, Permuted(op, grouped, {1, 0, 2})).data();
  const std::span<double> u = CopyOfValues(op, left), v = CopyOfValues(op, right);
  const auto normalize = [epsilon = op.Attr<double>("eps", 1e-12)](std::span<double> vector) {
    const double length = Length(vector) + epsilon;
    for (double& value : vector) value /= length;
  };
  for (int64_t i = 0; i < iterations; ++i) {
    FailIfStopped();
    MultiplyMatrices(1, columns, rows, u.data(), matrix, v.data());
    normalize(v);
    MultiplyMatrices(rows, 1, columns, matrix, v.data(), u.data());
    normalize(u);
  }
  const std::span<double> image = op.Scratch<double>(rows);
  MultiplyMatrices(rows, 1, columns, matrix, v.data(), image.data());
  const double sigma = std::inner_product(u.begin(), u.end(), image.begin(), 0.0);
  const std::span<double> values = CopyOfValues(op, weight);
  for (double& value : values) value /= sigma;
  Store(values, out);
}

// Scales down each slice along an axis whose norm is above max_norm. clip_by_norm has one slice.
void LimitNorm(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const AroundAxis around =
      op.Is("renorm") ? AroundAxis(x.shape, op.Attr<int>("axis")) : AroundAxis({1, x.size()}, 0);
  const auto order = op.Attr<double>("p", 2);
  const auto most = op.Attr<double>("max_norm");
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  const std::span<double> values = CopyOfValues(op, x);
  const std::span<double> norms = Zeros(op, around.length);
  const auto norm_of = [&](int64_t at) -> double& {
    return norms[at / around.inner % around.length];
  };
  for (int64_t i = 0; i < out.size(); ++i) norm_of(i) += std::pow(std::abs(values[i]), order);
  for (double& norm : norms) norm = std::pow(norm, 1 / order);
  for (int64_t i = 0; i < out.size(); ++i) values[i] *= norm_of(i) > most ? most / norm_of(i) : 1;
  Store(values, out);
}

void PairTypes(TypeContext& op) {
  const ir::Type x = op.main(), y = op.Input("Y");
  op.AllOutputs({CommonDtype(x.dtype, y.dtype), LargerRank(x.rank, y.rank)});
}

double BilinearCost(const CostContext& op) { return 2 * op.OutputSize() * op.RowSize("Weight"); }

}  // namespace

std::span<const OpDef> ProductOps() {
  static constexpr OpDef kOps[] = {
      {"bilinear_tensor_product", "X Y Weight Bias", "Out", Bilinear, OfRank<2>, BilinearCost},
      {"clip_by_norm", "X; max_norm", "Out", LimitNorm, SameShape, PerElement},
      {"cross", "X Y; dim", "Out", Cross, PairTypes, PerElement},
      {"kron", "X Y", "Out", Kronecker, PairTypes, PerElement},
      {"renorm", "X; p axis max_norm", "Out", LimitNorm, SameShape, PerElement},
      {"spectral_norm", "Weight U V; dim power_iters eps", "Out", SpectralNorm, SameShape,
       PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
