// The layers of click-through and recommendation models, which work on rows of features.
#include "lite/core/cancellation.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/wide.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// Joins or adds the same columns of each matrix in X.
void PartialColumns(OpContext& op) {
  const Tensor& first = op.Input("X");
  RequireRank(first, 2, "X");
  const TensorList parts = op.Inputs("X");
  for (const Tensor& part : parts) RequireShape(part, first.shape, "each X");
  const int64_t rows = first.shape[0], width = first.shape[1];
  const int64_t start = NormalizeIndex(op.Attr<int>("start_index", 0), width);
  const int64_t given = op.Attr<int>("length", -1);
  const int64_t length = given < 0 ? width - start : given;
  Require(start + length <= width, "{} columns from {} do not fit {}", length, start, width);
  const int64_t shift = op.Is("partial_concat") ? length : 0;
  Tensor& out = op.Output("Out", first.dtype, {rows, length + CheckedMul(shift, parts.size() - 1)});
  if (!MustFill(op, out)) return;
  VisitWide(out.dtype, [&]<typename T>() {
    const std::span<T> sums = Zeros<T>(op, out.size());
    for (int64_t index = 0; index < parts.size(); ++index) {
      const std::span<const T> part = Values<T>(op, parts[index]);
      for (int64_t i = 0; i < rows * length; ++i) {
        T& sum = sums[i / length * out.shape[1] + index * shift + i % length];
        sum = Plus(sum, part[i / length * width + start + i % length]);
      }
    }
    Store(sums, out);
  });
}

// Normalises each feature by sums that training gathered. With slot_dim, features come in groups
// that start with a count of showings, and a group that was never shown stays 0.
void DataNorm(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  RequireRank(x, 2, "X");
  const int64_t width = x.shape[1];
  const int64_t group = op.Attr<int>("slot_dim", -1);
  Tensor& y = op.Output("Y", x.dtype, x.shape);
  Tensor& out_means = op.Output("Means", x.dtype, {width});
  Tensor& out_scales = op.Output("Scales", x.dtype, {width});
  if (!op.computing()) return;
  const auto read = [&](Name slot) { return CopyOfValues(op, SizedInput(op, slot, width)); };
  const Floats sizes = read("BatchSize");
  const std::span<double> means = read("BatchSum"), scales = read("BatchSquareSum");
  for (int64_t k = 0; k < width; ++k) {
    means[k] /= sizes[k];
    scales[k] = std::sqrt(sizes[k] / scales[k]);
  }
  const bool affine = op.Attr<bool>("enable_scale_and_shift", false);
  const Floats factors = affine ? read("scale_w") : Floats();
  const Floats offsets = affine ? read("bias") : Floats();
  const Floats in = Values(op, x);
  const std::span<double> results = Zeros(op, x.size());
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t k = i % width;
    if (group > 0 && std::abs(in[i - k % group]) < 1e-7) continue;
    results[i] = (in[i] - means[k]) * scales[k];
    if (affine) results[i] = results[i] * factors[k] + offsets[k];
  }
  Store(results, y);
  Store(means, out_means);
  Store(scales, out_scales);
}

// Each row starts with counts of showings and clicks. They become the logarithms of the showings
// and of the click rate, or else are dropped.
void ContinuousValues(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  Require(x.rank() == 2 && x.shape[1] >= 2, "the rows of X must start with two counts");
  const bool keeps = op.Attr<bool>("use_cvm", true);
  const int64_t width = x.shape[1];
  Tensor& y = op.Output("Y", x.dtype, {x.shape[0], keeps ? width : width - 2});
  if (!MustFill(op, y)) return;
  if (!keeps) return CopyStrided(y.shape, At(x, 2), {width, 1}, y);
  const std::span<double> values = CopyOfValues(op, x);
  for (int64_t at = 0; at < x.size(); at += width) {
    values[at] = std::log1p(values[at]);
    values[at + 1] = std::log1p(values[at + 1]) - values[at];
  }
  Store(values, y);
}

// Each step of a sequence becomes a weighted sum of itself and the next few, feature by feature.
// The sequences are given by a LoD, or as [batch, step, feature].
void RowConvolution(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const Tensor& filter = op.Input("Filter");
  RequireRank(x, x.lod.empty() ? 3 : 2, "X");
  const int64_t width = x.shape.back();
  Require(filter.rank() == 2 && filter.shape[1] == width, "Filter must have rows of {}", width);
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  const Floats in = Values(op, x), taps = Values(op, filter);
  const std::span<double> sums = Zeros(op, x.size());
  for (int64_t step = 0; step < x.size() / width; ++step) {
    FailIfStopped();
    const auto next = std::ranges::upper_bound(x.lod, step);
    const int64_t end = next != x.lod.end() ? std::min(*next, x.shape[0])
                        : x.lod.empty()     ? (step / x.shape[1] + 1) * x.shape[1]
                                            : step;
    for (int64_t i = 0; i < std::min(filter.shape[0], end - step) * width; ++i) {
      sums[step * width + i % width] += taps[i] * in[step * width + i];
    }
  }
  Store(sums, out);
}

// Each row comes from the matrix in X that Ids names for it.
void Multiplex(OpContext& op) {
  const Tensor& first = op.Input("X");
  Require(first.rank() > 0, "X must have rows");
  const TensorList choices = op.Inputs("X");
  for (const Tensor& choice : choices) RequireShape(choice, first.shape, "each X");
  const Tensor& ids = SizedInput(op, "Ids", first.shape[0]);
  Tensor& out = op.Output("Out", first.dtype, first.shape);
  if (!MustFill(op, out)) return;
  const int64_t width = first.shape.Product(1, first.rank());
  for (int64_t at = 0; const int64_t id : Indices(op, ids)) {
    Require(id >= 0 && id < choices.size(), "the id {} is not one of {}", id, choices.size());
    ConvertElements(choices[id].dtype, At(choices[id], at), out.dtype, At(out, at), width);
    at += width;
  }
}

// An id's place within one shard of a table, or ignore_value if it lies in another.
void ShardIndex(OpContext& op) {
  const Tensor& x = op.Input("X");
  const int64_t count = SizeAttr(op, "index_num", 1);
  const int64_t size = (count - 1) / SizeAttr(op, "nshards", 1) + 1;
  const int64_t shard = SizeAttr(op, "shard_id", 0);
  const int64_t elsewhere = op.Attr<int>("ignore_value", -1);
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!op.computing()) return;
  const std::span<int64_t> places = op.Scratch<int64_t>(x.size());
  std::ranges::transform(Indices(op, x), places.begin(), [=](int64_t id) {
    Require(id >= 0 && id < count, "the id {} is not one of {}", id, count);
    return id / size == shard ? id % size : elsewhere;
  });
  Store(places, out);
}

void DataNormTypes(TypeContext& op) {
  OfRank<1>(op);
  op.Output("Y", {op.main().dtype, 2});
}

double RowConvolutionCost(const CostContext& op) {
  return 2 * op.OutputSize() * static_cast<double>(AtLeastVector(op.Input("Filter"))[0]);
}

}  // namespace

std::span<const OpDef> RecommendationOps() {
  static constexpr OpDef kOps[] = {
      {"cvm", "X CVM#; use_cvm", "Y", ContinuousValues, OfRank<2>, PerElement},
      {"data_norm",
       "X BatchSize BatchSum BatchSquareSum scale_w bias; slot_dim enable_scale_and_shift",
       "Y Means Scales", DataNorm, DataNormTypes, PerElement},
      {"multiplex", "X Ids", "Out", Multiplex, SameRank, MovesData},
      {"partial_concat", "X; start_index length", "Out", PartialColumns, OfRank<2>, MovesData},
      {"partial_sum", "X; start_index length", "Out", PartialColumns, OfRank<2>, PerElement},
      {"row_conv", "X Filter", "Out", RowConvolution, SameRank, RowConvolutionCost},
      {"shard_index", "X; index_num nshards shard_id ignore_value", "Out", ShardIndex, SameShape,
       PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
