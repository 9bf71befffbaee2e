// Running extremes, medians, modes and counts.
#include <cfloat>
#include <numeric>

#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/wide.h"
#include "lite/ops/families.h"
#include "lite/ops/math/sort.h"

namespace oarlock::ops {
namespace {

// The latest of equal elements wins, and a NaN wins over all numbers.
void RunningExtreme(OpContext& op) {
  const Tensor& x = op.Input("x");
  const AroundAxis around(x.shape, op.Attr<int>("axis", -1));
  Tensor& out = op.Output("out", x.dtype, x.shape);
  Tensor& indices = op.Output("indices", IndexTypeAttr(op, "dtype"), x.shape);
  if (!MustFill(op, out)) return;
  const bool largest = op.Is("cummax");
  const std::span<int64_t> places = op.Scratch<int64_t>(x.size());
  const std::span<int64_t> offsets = op.Scratch<int64_t>(x.size());
  VisitWide(x.dtype, [&]<typename T>() {
    const std::span<const T> in = Values<T>(op, x);
    for (int64_t row = 0; row < around.rows(); ++row) {
      const int64_t start = around.RowStart(row);
      for (int64_t i = 0, best = 0; i < around.length; ++i) {
        const int64_t at = start + i * around.inner;
        const T leader = in[start + best * around.inner];
        if (std::isnan(in[at]) || (largest ? in[at] >= leader : in[at] <= leader)) best = i;
        places[at] = best;
        offsets[at] = start + best * around.inner;
      }
    }
  });
  CopySlices(x, offsets, 1, out);
  Store(places, indices);
}

double LogAddExp(double a, double b) {
  if (a == b) return a + std::log(2.0);  // Infinities too.
  return Larger(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

void LogCumSumExp(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const Shape shape = op.Attr<bool>("flatten", false) ? Shape{x.size()} : x.shape;
  const AroundAxis around(shape, op.Attr<int>("axis", -1));
  Tensor& out = op.Output("Out", x.dtype, shape);
  if (!MustFill(op, out)) return;
  const bool exclusive = op.Attr<bool>("exclusive", false);
  const bool reverse = op.Attr<bool>("reverse", false);
  const std::span<double> values = CopyOfValues(op, x);
  for (int64_t row = 0; row < around.rows(); ++row) {
    // Paddle starts from the lowest finite number.
    double total = x.dtype == DataType::kFloat64 ? -DBL_MAX : -FLT_MAX;
    for (int64_t i = 0; i < around.length; ++i) {
      double& value =
          values[around.RowStart(row) + (reverse ? around.length - 1 - i : i) * around.inner];
      const double next = LogAddExp(total, value);
      value = exclusive ? total : next;
      total = next;
    }
  }
  Store(values, out);
}

// The rows of X along some axes, each with the order of its elements.
class SortedRows {
 public:
  SortedRows(OpContext& op, const Tensor& x, AxisSet axes) {
    Shape permutation;
    for (const bool reduced : {false, true}) {
      for (int axis = 0; axis < x.rank(); ++axis) {
        if (axes[axis] == reduced) permutation.push_back(axis);
      }
    }
    elements_ = Permuted(op, x, permutation);
    length_ = x.size() / DropAxes(x.shape, axes).size();
    keys_ = OrderKeys(op, elements_);
    order_ = op.Scratch<int64_t>(length_);
  }

  const Tensor& elements() const { return elements_; }  // Row after row.
  int64_t length() const { return length_; }
  Ints Keys(int64_t row) const { return keys_.subspan(row * length_, length_); }
  // The row's indices by rising value, then by rising index. It lasts until the next call.
  Ints Order(int64_t row) {
    const Ints keys = Keys(row);
    std::iota(order_.begin(), order_.end(), 0);
    std::sort(order_.begin(), order_.end(),
              [&](int64_t a, int64_t b) { return keys[a] != keys[b] ? keys[a] < keys[b] : a < b; });
    return order_;
  }

 private:
  Tensor elements_;
  int64_t length_;
  Ints keys_;
  std::span<int64_t> order_;
};

// The least of the commonest values, and the last place where it is.
void Mode(OpContext& op) {
  const Tensor& x = op.Input("X");
  const AroundAxis around(x.shape, op.Attr<int>("axis", -1));
  Require(around.length > 0, "there are no elements to search");
  const AxisSet axes = AxisSet().set(around.axis);
  const Shape shape = ResultShape(op, DropAxes(x.shape, axes, op.Attr<bool>("keepdim", false)));
  Tensor& out = op.Output("Out", x.dtype, shape);
  Tensor& indices = op.Output("Indices", DataType::kInt64, shape);
  if (!MustFill(op, out)) return;
  SortedRows rows(op, x, axes);
  const std::span<int64_t> offsets = op.Scratch<int64_t>(out.size());
  for (int64_t row = 0; row < out.size(); ++row) {
    const Ints keys = rows.Keys(row);
    const Ints order = rows.Order(row);
    int64_t& place = indices.data<int64_t>()[row];
    for (int64_t i = 0, run = 0, longest = 0; i < rows.length(); ++i) {
      run = i > 0 && keys[order[i]] == keys[order[i - 1]] ? run + 1 : 1;
      if (run > longest) place = order[i];
      longest = std::max(longest, run);
    }
    offsets[row] = row * rows.length() + place;
  }
  CopySlices(rows.elements(), offsets, 1, out);
}

// nanmedian passes over NaN, where median gives it. The mode "avg" takes the mean of the two middle
// elements and tells both their places, and "min" takes the lesser.
void Median(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Ints listed = op.IntsAttr("axis");
  const AxisSet axes = listed.empty() ? AxisSet().set() : NormalizeAxes(listed, x.rank());
  const bool averages = op.Attr<std::string>("mode", "avg") == "avg";
  Shape shape = DropAxes(x.shape, axes, op.Attr<bool>("keepdim", true));
  Tensor& out = op.Output("Out", x.dtype, ResultShape(op, shape));
  if (averages) shape.push_back(2);
  Tensor& indices = op.Output("MedianIndex", DataType::kInt64, shape);
  if (!MustFill(op, out)) return;
  Require(x.size() > 0, "there are no elements to search");
  SortedRows rows(op, x, axes);
  const Floats all = Values(op, rows.elements());
  const std::span<double> means = op.Scratch<double>(out.size());
  const std::span<int64_t> offsets = op.Scratch<int64_t>(out.size());
  const bool skips_nan = op.Is("nanmedian");
  int64_t* places = indices.data<int64_t>();
  for (int64_t row = 0; row < out.size(); ++row) {
    const Floats values = all.subspan(row * rows.length(), rows.length());
    const Ints order = rows.Order(row);
    const int64_t numbers = std::ranges::count_if(values, [](double v) { return !std::isnan(v); });
    const bool is_nan = numbers == 0 || (!skips_nan && numbers < rows.length());
    const int64_t low = order[is_nan ? numbers : (numbers - 1) / 2];
    const int64_t high = order[is_nan ? numbers : numbers / 2];
    means[row] = low == high ? values[low] : (values[low] + values[high]) / 2;
    offsets[row] = row * rows.length() + low;
    *places++ = is_nan && skips_nan ? -1 : low;
    if (averages) *places++ = is_nan && skips_nan ? -1 : high;
  }
  if (averages) {
    Store(means, out);
  } else {
    CopySlices(rows.elements(), offsets, 1, out);
  }
}

DataType BincountType(bool weighted, DataType weights) {
  if (!weighted) return DataType::kInt64;
  return weights == DataType::kFloat32 ? weights : DataType::kFloat64;
}

void Bincount(OpContext& op) {
  const Tensor& x = op.Input("X");
  RequireRank(x, 1, "X");
  const Tensor* weight = OptionalSizedInput(op, "Weights", x.size());
  const Ints ids = Indices(op, x);
  int64_t bins = CheckedSize(IntArgument(op, "minlength", "minlength", 0), 0, "minlength");
  for (const int64_t id : ids) bins = std::max(bins, CheckedSize(id, 0, "an element of X") + 1);
  const bool weighted = weight != nullptr;
  Tensor& out = op.Output("Out", BincountType(weighted, (weighted ? *weight : x).dtype), {bins});
  const Floats weights = weighted ? Values(op, *weight) : Floats();
  const std::span<double> totals = Zeros(op, bins);
  for (size_t i = 0; i < ids.size(); ++i) totals[ids[i]] += weighted ? weights[i] : 1;
  Store(totals, out);
}

// Paddle finds the bin in the tensor's own type, which decides for a value on an edge.
template <typename T>
int64_t BinOf(double value, double low, double high, int64_t bins) {
  const T place = (static_cast<T>(value) - static_cast<T>(low)) * static_cast<T>(bins) /
                  (static_cast<T>(high) - static_cast<T>(low));
  return std::clamp<int64_t>(Convert<int64_t>(place), 0, bins - 1);
}

// Equal bounds stand for those of the data.
void Histogram(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor* weight = OptionalSizedInput(op, "Weight", x.size());
  const int64_t bins = SizeAttr(op, "bins", 1, 100);
  const bool density = op.Attr<bool>("density", false);
  Tensor& out = op.Output(
      "Out", weight != nullptr || density ? DataType::kFloat32 : DataType::kInt64, {bins});
  if (!op.computing()) return;
  const Floats values = Values(op, x);
  const auto bound = [&](Name name) {
    const auto value = op.Attr<double>(name, 0);
    return IsReal(x.dtype) ? value : std::trunc(value);
  };
  double low = bound("min");
  double high = bound("max");
  if (low == high && !values.empty()) {
    low = std::accumulate(values.begin(), values.end(), values[0], Smaller<double>);
    high = std::accumulate(values.begin(), values.end(), values[0], Larger<double>);
  }
  if (low == high) --low, ++high;
  Require(low < high && std::isfinite(high - low), "the range is from {} to {}", low, high);
  const auto bin_of = x.dtype == DataType::kFloat32 ? BinOf<float> : BinOf<double>;
  const Floats weights = weight != nullptr ? Values(op, *weight) : Floats();
  const std::span<double> totals = Zeros(op, bins);
  for (size_t i = 0; i < values.size(); ++i) {
    if (!(values[i] >= low && values[i] <= high)) continue;
    totals[bin_of(values[i], low, high, bins)] += weights.empty() ? 1 : weights[i];
  }
  if (density) {
    const double area = std::accumulate(totals.begin(), totals.end(), 0.0) * (high - low);
    for (double& total : totals) total *= static_cast<double>(bins) / area;
  }
  Store(totals, out);
}

// Keeps the first of each run of equal slices. Index tells which run each slice is in.
void UniqueConsecutive(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Ints axis = op.IntsAttr("axis");
  Shape shape = axis.empty() ? Shape{x.size()} : AtLeastVector(x.shape);
  const AroundAxis around(shape, axis.empty() ? 0 : axis[0]);
  const Ints keys = OrderKeys(op, x);
  const auto repeats = [&](int64_t slice) {
    for (int64_t row = 0; row < around.rows(); ++row) {
      const int64_t at = around.RowStart(row) + slice * around.inner;
      if (keys[at] != keys[at - around.inner] || (IsReal(x.dtype) && keys[at] == kNanKey))
        return false;
    }
    return true;
  };
  const std::span<int64_t> runs = op.Scratch<int64_t>(around.length);
  const std::span<int64_t> firsts = op.Scratch<int64_t>(around.length);
  const std::span<int64_t> sizes = Zeros<int64_t>(op, around.length);
  int64_t count = 0;
  for (int64_t i = 0; i < around.length; ++i) {
    if (i == 0 || !repeats(i)) firsts[count++] = i;
    ++sizes[runs[i] = count - 1];
  }
  shape[around.axis] = count;
  const std::span<int64_t> offsets = op.Scratch<int64_t>(around.outer * count);
  for (int64_t i = 0; i < std::ssize(offsets); ++i) {
    offsets[i] = (i / count * around.length + firsts[i % count]) * around.inner;
  }
  CopySlices(x, offsets, around.inner, op.Output("Out", x.dtype, shape));
  const DataType type = IndexTypeAttr(op, "dtype");
  Store(runs, op.Output("Index", type, {around.length}));
  Store(sizes, op.Output("Counts", type, {count}));
}

void RunningExtremeTypes(TypeContext& op) {
  SameShape(op);
  op.Output("indices", WithDtype(op.main(), op.TypeAttr("dtype", DataType::kInt64)));
}

void LogCumSumExpTypes(TypeContext& op) {
  op.AllOutputs({op.main().dtype, op.Attr<bool>("flatten", false) ? 1 : op.main().rank});
}

void ModeTypes(TypeContext& op) {
  const Rank rank =
      LargerRank(RankPlus(op.main().rank, op.Attr<bool>("keepdim", false) ? 0 : -1), 0);
  op.Output("Out", op.Result(op.main().dtype, rank));
  op.Output("Indices", op.Result(DataType::kInt64, rank));
}

void MedianTypes(TypeContext& op) {
  Rank rank = op.main().rank;
  const Ints axes = op.IntsAttr("axis");
  if (!op.Attr<bool>("keepdim", true) && (rank || axes.empty())) {
    rank = axes.empty() ? 0 : DropAxes(Shape::Filled(*rank, 1), NormalizeAxes(axes, *rank)).rank();
  }
  op.Output("Out", op.Result(op.main().dtype, rank));
  op.Output("MedianIndex", {DataType::kInt64,
                            RankPlus(rank, op.Attr<std::string>("mode", "avg") == "avg" ? 1 : 0)});
}

void BincountTypes(TypeContext& op) {
  const Dtype weights = op.Has("Weights") ? op.Input("Weights").dtype : DataType::kInt64;
  op.AllOutputs({weights ? Dtype(BincountType(op.Has("Weights"), *weights)) : std::nullopt, 1});
}

void HistogramTypes(TypeContext& op) {
  const bool real = op.Has("Weight") || op.Attr<bool>("density", false);
  op.AllOutputs({real ? DataType::kFloat32 : DataType::kInt64, 1});
}

}  // namespace

std::span<const OpDef> StatisticsOps() {
  static constexpr OpDef kOps[] = {
      {"bincount", "X Weights minlength; minlength", "Out", Bincount, BincountTypes, PerElement,
       kSizedInRun},
      {"cummax", "x; axis dtype", "out indices", RunningExtreme, RunningExtremeTypes, PerElement},
      {"cummin", "x; axis dtype", "out indices", RunningExtreme, RunningExtremeTypes, PerElement},
      {"histogram", "X Weight; bins min max density", "Out", Histogram, HistogramTypes, PerElement},
      {"logcumsumexp", "X; axis flatten exclusive reverse", "Out", LogCumSumExp, LogCumSumExpTypes,
       PerElement},
      {"median", "X; axis keepdim mode", "Out MedianIndex", Median, MedianTypes, PerElement,
       kCanGiveScalar},
      {"mode", "X; axis keepdim", "Out Indices", Mode, ModeTypes, PerElement, kCanGiveScalar},
      {"nanmedian", "X; axis keepdim mode", "Out MedianIndex", Median, MedianTypes, PerElement,
       kCanGiveScalar},
      {"unique_consecutive", "X; axis dtype", "Out Index Counts", UniqueConsecutive, UniqueTypes,
       PerElement, kSizedInRun},
  };
  return kOps;
}

}  // namespace oarlock::ops
