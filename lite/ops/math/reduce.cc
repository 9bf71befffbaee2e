// Ops that sum, scan or search along axes.
#include "lite/ops/math/reduce.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "lite/ops/common/arguments.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/elements.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// Which elements of an input go into which of the results.
class Reduction {
 public:
  Reduction(const Shape& shape, AxisSet axes, bool keep)
      : shape_(shape), kept_(DropAxes(shape, axes, true)), out_(DropAxes(shape, axes, keep)) {}

  const Shape& out() const { return out_; }
  int64_t results() const { return kept_.size(); }
  // How many elements make each result. There must be results.
  int64_t count() const { return shape_.size() / results(); }

  // Calls `visit(element, result)` with the two offsets, for each element.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (StridedWalk walk = Walk(); !walk.done(); walk.Next()) {
      for (int64_t i = 0; i < walk.length(); ++i) {
        visit(walk.position() + i, walk.offset(0) + i * walk.step(0));
      }
    }
  }

  // Sets each total to `first`, and then to `add(total, element)` for each of its elements.
  template <typename Total, typename T, typename Add>
  void Fold(const T* x, Total* totals, Total first, Add add) const {
    std::fill_n(totals, results(), first);
    for (StridedWalk walk = Walk(); !walk.done(); walk.Next()) {
      const int64_t length = walk.length();
      const T* run = x + walk.position();
      Total* total = totals + walk.offset(0);
      if (walk.step(0) == 0) {
        Total value = *total;
        for (int64_t i = 0; i < length; ++i) value = add(value, static_cast<Total>(run[i]));
        *total = value;
      } else {
        for (int64_t i = 0; i < length; ++i) total[i] = add(total[i], static_cast<Total>(run[i]));
      }
    }
  }

 private:
  StridedWalk Walk() const { return {shape_, {BroadcastStrides(kept_, shape_)}}; }

  Shape shape_;
  Shape kept_;
  Shape out_;
};

// No axes means all of them.
AxisSet AxesOrAll(const OpContext& op, Ints axes, int rank) {
  const bool all = axes.empty() || op.Attr<bool>("reduce_all", false);
  return all ? AxisSet().set() : NormalizeAxes(axes, rank);
}

Reduction ReadReduction(OpContext& op, const Shape& shape, Ints axes, Name keep_attr) {
  return {shape, AxesOrAll(op, axes, shape.rank()), op.Attr<bool>(keep_attr, false)};
}

Reduction ReadReduction(OpContext& op, const Shape& shape) {
  return {shape, ReducedAxes(op, shape.rank()), op.Attr<bool>("keep_dim", false)};
}

enum class Operation : uint8_t { kSum, kMean, kProduct, kMax, kMin, kAll, kAny };

template <typename T, typename Total>
void Accumulate(Operation operation, const Reduction& reduction, const T* x, Total* totals) {
  using Limits = std::numeric_limits<Total>;
  constexpr Total kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  constexpr Total kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  const auto fold = [&](Total first, auto add) { reduction.Fold(x, totals, first, add); };
  switch (operation) {
    case Operation::kSum:
    case Operation::kMean:
      return fold(0, [](Total a, Total b) { return Plus(a, b); });
    case Operation::kProduct:
      return fold(1, [](Total a, Total b) { return Times(a, b); });
    case Operation::kMax:
      return fold(kLowest, [](Total a, Total b) { return Larger(a, b); });
    case Operation::kMin:
      return fold(kHighest, [](Total a, Total b) { return Smaller(a, b); });
    case Operation::kAll:
      return fold(1, [](Total a, Total b) -> Total { return a != 0 && b != 0; });
    case Operation::kAny:
      return fold(0, [](Total a, Total b) -> Total { return a != 0 || b != 0; });
  }
}

DataType SumType(DataType x) {
  return x == DataType::kBool || x == DataType::kInt32 ? DataType::kInt64 : x;
}

DataType ResultType(const OpContext& op, Operation operation, DataType x) {
  if (operation == Operation::kAll || operation == Operation::kAny) return DataType::kBool;
  if (operation == Operation::kMean && x == DataType::kBool) Unsupported("bool has no mean");
  return operation == Operation::kSum ? TypeAttr(op, "out_dtype", SumType(x)) : x;
}

void Reduce(OpContext& op, Operation operation) {
  const Tensor& x = op.Input("X");
  const Reduction reduction = op.Keep([&] { return ReadReduction(op, x.shape); });
  Tensor& out =
      op.Output("Out", ResultType(op, operation, x.dtype), ResultShape(op, reduction.out()));
  if (!op.computing() || out.size() == 0) return;
  const bool needs_elements = operation == Operation::kMax || operation == Operation::kMin ||
                              (operation == Operation::kMean && !IsReal(x.dtype));
  Require(x.size() > 0 || !needs_elements, "there are no elements to reduce");
  // A sum converts each element before it adds.
  const DataType type = operation == Operation::kSum ? out.dtype : x.dtype;
  VisitDataType<WorkingTypes>(WorkingType(type), [&]<typename T>() {
    using Total = Accumulator<T>;
    FillAs<Total>(op, out, [&](Total* totals) {
      Accumulate(operation, reduction, ElementsAs<T>(op, x), totals);
      if (operation != Operation::kMean) return;
      const auto count = static_cast<Total>(reduction.count());
      for (Total& total : std::span(totals, out.size())) total /= count;
    });
  });
}

template <Operation kOperation>
void Reduce(OpContext& op) {
  Reduce(op, kOperation);
}

// The first of equal elements wins.
template <bool kLargest>
void ArgExtreme(OpContext& op) {
  const Tensor& x = op.Input("X");
  const bool flat = op.Attr<bool>("flatten", false);
  const AroundAxis around =
      flat ? AroundAxis({x.size()}, 0) : AroundAxis(x.shape, IntArgument(op, "axis", "axis", -1));
  Require(around.length > 0, "there are no elements to search");
  const Shape shape = DropAxes(x.shape, flat ? AxisSet().set() : AxisSet().set(around.axis),
                               op.Attr<bool>("keepdims", false));
  Tensor& out = op.Output("Out", IndexTypeAttr(op, "dtype"), ResultShape(op, shape));
  if (!op.computing()) return;
  VisitDataType<WorkingTypes>(WorkingType(x.dtype), [&]<typename T>() {
    const T* in = ElementsAs<T>(op, x);
    FillAs<int64_t>(op, out, [&](int64_t* found) {
      for (int64_t outer = 0; outer < around.outer; ++outer) {
        for (int64_t inner = 0; inner < around.inner; ++inner) {
          const T* row = in + outer * around.length * around.inner + inner;
          T best = row[0];
          int64_t best_index = 0;
          for (int64_t i = 1; i < around.length; ++i) {
            const T value = row[i * around.inner];
            if (kLargest ? value > best : value < best) {
              best = value;
              best_index = i;
            }
          }
          *found++ = best_index;
        }
      }
    });
  });
}

template <bool kMultiplies>
void Scan(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Shape shape = op.Attr<bool>("flatten", false) ? Shape{x.size()} : x.shape;
  Tensor& out = op.Output("Out", TypeAttr(op, "dtype", x.dtype), shape);
  if (!op.computing()) return;
  const AroundAxis around(shape, IntArgument(op, "axis", kMultiplies ? "dim" : "axis", -1));
  const bool exclusive = op.Attr<bool>("exclusive", false);
  const bool reverse = op.Attr<bool>("reverse", false);
  Compute(op, x, out, [&]<typename T>(const T* in, T* result) {
    for (int64_t row = 0; row < around.rows(); ++row) {
      const int64_t start = around.RowStart(row);
      T total = kMultiplies ? 1 : 0;
      for (int64_t i = 0; i < around.length; ++i) {
        const int64_t at = start + (reverse ? around.length - 1 - i : i) * around.inner;
        const T next = kMultiplies ? Times(total, in[at]) : Plus(total, in[at]);
        result[at] = exclusive ? total : next;
        total = next;
      }
    }
  });
}

// Declares a real result of `x`, and has `body(const double* x, double* results)` fill it.
template <typename Body>
void ReduceReals(OpContext& op, const Tensor& x, const Reduction& reduction, Body body) {
  RequireReal(x.dtype);
  Tensor& out = op.Output("Out", x.dtype, ResultShape(op, reduction.out()));
  if (!op.computing()) return;
  FillAs<double>(op, out, [&](double* results) { body(ElementsAs<double>(op, x), results); });
}

void Norms(const Reduction& reduction, double order, const double* x, double* norms) {
  const auto fold = [&](double first, auto add) { reduction.Fold(x, norms, first, add); };
  if (order == 0) {
    fold(0, [](double total, double value) { return value != 0 ? total + 1 : total; });
  } else if (std::isinf(order)) {
    fold(order > 0 ? 0 : -order, [=](double total, double value) {
      return order > 0 ? Larger(total, std::abs(value)) : Smaller(total, std::abs(value));
    });
  } else {
    fold(0, [=](double total, double value) {
      return total + (order == 2 ? value * value : std::pow(std::abs(value), order));
    });
    for (double& norm : std::span(norms, reduction.results())) norm = std::pow(norm, 1 / order);
  }
}

void PNorm(OpContext& op) {
  const Tensor& x = op.Input("X");
  const int64_t axis = op.Attr<int>("axis", -1);
  const Reduction reduction =
      op.Is("frobenius_norm")
          ? ReadReduction(op, x.shape)
          : ReadReduction(op, x.shape, Ints(&axis, op.Attr<bool>("asvector", false) ? 0 : 1),
                          "keepdim");
  ReduceReals(op, x, reduction, [&](const double* in, double* norms) {
    Norms(reduction, op.Attr<double>("porder", 2), in, norms);
  });
}

void LogSumExp(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Reduction reduction = ReadReduction(op, x.shape, op.IntsAttr("axis"), "keepdim");
  ReduceReals(op, x, reduction, [&](const double* in, double* results) {
    const std::span<double> peaks = op.Scratch<double>(reduction.results());
    Accumulate(Operation::kMax, reduction, in, peaks.data());
    for (double& peak : peaks) peak = std::isinf(peak) ? 0 : peak;
    std::fill_n(results, peaks.size(), 0);
    reduction.ForEach([&](int64_t i, int64_t k) { results[k] += std::exp(in[i] - peaks[k]); });
    for (size_t k = 0; k < peaks.size(); ++k) results[k] = peaks[k] + std::log(results[k]);
  });
}

// Divides by the Euclidean length along an axis.
void Normalize(OpContext& op) {
  const Tensor& x = op.Input("X");
  RequireReal(x.dtype);
  const int64_t axis = op.Attr<int>("axis", 1);
  const Reduction reduction(x.shape, NormalizeAxes(Ints(&axis, 1), x.rank()), true);
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  Tensor& norm = op.Output("Norm", x.dtype, reduction.out());
  if (!op.computing()) return;
  Compute<RealTypes>(op, x, out, [&]<typename T>(const T* in, T* result) {
    FillAs<double>(op, norm, [&](double* lengths) {
      reduction.Fold(in, lengths, op.Attr<double>("epsilon", 1e-10),
                     [](double total, double value) { return total + value * value; });
      for (double& length : std::span(lengths, norm.size())) length = std::sqrt(length);
      reduction.ForEach(
          [&](int64_t i, int64_t k) { result[i] = static_cast<T>(in[i] / lengths[k]); });
    });
  });
}

// Of each row of X with the same row of Y, or with its only one.
void CosineSimilarity(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor& y = op.Input("Y");
  RequireReal(x.dtype);
  Require(x.rank() >= 2 && y.rank() >= 2 &&
              x.shape.Slice(1, x.rank()) == y.shape.Slice(1, y.rank()) &&
              (y.shape[0] == 1 || y.shape[0] == x.shape[0]),
          "Y must have one row like those of X, or as many");
  Tensor& out = op.Output("Out", x.dtype, {x.shape[0], 1});
  const auto lengths = [&](const Tensor& rows, Name slot) {
    Tensor& norm = op.Output(slot, x.dtype, {rows.shape[0], 1});
    if (!op.computing()) return Floats();
    FillAs<double>(op, norm, [&](double* norms) {
      Norms({rows.shape, AxisSet().set().reset(0), true}, 2, ElementsAs<double>(op, rows), norms);
    });
    return op.FloatValues(norm);
  };
  const Floats x_lengths = lengths(x, "XNorm");
  const Floats y_lengths = lengths(y, "YNorm");
  if (!op.computing()) return;
  const Floats a = op.FloatValues(x);
  const Floats b = op.FloatValues(y);
  const int64_t width = x.shape.Product(1, x.rank());
  FillAs<double>(op, out, [&](double* result) {
    for (int64_t row = 0; row < x.shape[0]; ++row) {
      const int64_t other = row % y.shape[0];
      double dot = 0;
      for (int64_t i = 0; i < width; ++i) dot += a[row * width + i] * b[other * width + i];
      result[row] = dot / (x_lengths[row] * y_lengths[other]);
    }
  });
}

// The rank that is left of the first input's when `axes`, or all if there are none, are reduced.
Rank RankWithout(const TypeContext& op, Ints axes, std::string_view keep_attr) {
  const Rank rank = op.main().rank;
  if (op.Attr<bool>(keep_attr, false)) return rank;
  if (axes.empty() || op.Attr<bool>("reduce_all", false)) return 0;
  if (!rank) return std::nullopt;
  return DropAxes(Shape::Filled(*rank, 1), NormalizeAxes(axes, *rank)).rank();
}

Rank ReducedRank(const TypeContext& op) {
  auto axes = op.Has("dim") ? op.IntsFrom("", "dim", "")
                            : op.IntsFrom("AxisTensor", "AxisTensorList", "dim");
  if (axes) {
    const bool unsaid = !op.Has("dim") && !op.node().attrs.HasAttr("dim");
    if (axes->empty() && unsaid) axes->push_back(0);
    return RankWithout(op, *axes, "keep_dim");
  }
  if (op.Attr<bool>("keep_dim", false) || op.Attr<bool>("reduce_all", false)) {
    return RankWithout(op, {}, "keep_dim");
  }
  const Length count =
      op.Has("dim") ? op.ArgumentCount("dim") : op.CountFrom("AxisTensor", "AxisTensorList", "");
  static constexpr int64_t kAnyAxis[] = {0};
  if (count == 1) return RankWithout(op, kAnyAxis, "keep_dim");
  // Several computed axes may turn out to be the same one.
  return count > 1 ? op.Likely(RankPlus(op.main().rank, -*count)) : std::nullopt;
}

void ReduceTypes(TypeContext& op) { op.AllOutputs(op.Result(op.main().dtype, ReducedRank(op))); }

void ReduceSumTypes(TypeContext& op) {
  const Dtype x = op.main().dtype;
  op.AllOutputs(op.Result(op.TypeAttr("out_dtype", x ? Dtype(SumType(*x)) : x), ReducedRank(op)));
}

void ReduceLogicTypes(TypeContext& op) {
  op.AllOutputs(op.Result(DataType::kBool, ReducedRank(op)));
}

void ArgExtremeTypes(TypeContext& op) {
  const int64_t any_axis = 0;
  const Ints axes(&any_axis, op.Attr<bool>("flatten", false) ? 0 : 1);
  op.AllOutputs(
      op.Result(op.TypeAttr("dtype", DataType::kInt64), RankWithout(op, axes, "keepdims")));
}

void ScanTypes(TypeContext& op) {
  const ir::Type x = op.main();
  op.AllOutputs({op.TypeAttr("dtype", x.dtype), op.Attr<bool>("flatten", false) ? 1 : x.rank});
}

void PNormTypes(TypeContext& op) {
  const int64_t any_axis = 0;
  const Ints axes(&any_axis, op.Attr<bool>("asvector", false) ? 0 : 1);
  op.AllOutputs(op.Result(op.main().dtype, RankWithout(op, axes, "keepdim")));
}

void LogSumExpTypes(TypeContext& op) {
  op.AllOutputs(op.Result(op.main().dtype, RankWithout(op, op.IntsAttr("axis"), "keepdim")));
}

}  // namespace

AxisSet ReducedAxes(OpContext& op, int rank) {
  static constexpr int64_t kFirstAxis[] = {0};
  Ints axes = op.IntsFrom("AxisTensor", "AxisTensorList", "dim");
  if (op.OptionalInput("dim") != nullptr) {
    axes = IntsArgument(op, "dim");
  } else if (axes.empty() && !op.FindAttr("dim")) {
    axes = kFirstAxis;
  }
  return AxesOrAll(op, axes, rank);
}

std::span<const OpDef> ReduceOps() {
  constexpr std::string_view kArguments =
      "X dim AxisTensor AxisTensorList; dim keep_dim reduce_all";
  static constexpr OpDef kOps[] = {
      {"reduce_sum", "X dim AxisTensor AxisTensorList; dim keep_dim reduce_all out_dtype", "Out",
       Reduce<Operation::kSum>, ReduceSumTypes, PerElement, kCanGiveScalar},
      {"reduce_mean", kArguments, "Out", Reduce<Operation::kMean>, ReduceTypes, PerElement,
       kCanGiveScalar},
      {"reduce_prod", kArguments, "Out", Reduce<Operation::kProduct>, ReduceTypes, PerElement,
       kCanGiveScalar},
      {"reduce_max", kArguments, "Out", Reduce<Operation::kMax>, ReduceTypes, PerElement,
       kCanGiveScalar},
      {"reduce_min", kArguments, "Out", Reduce<Operation::kMin>, ReduceTypes, PerElement,
       kCanGiveScalar},
      {"reduce_all", kArguments, "Out", Reduce<Operation::kAll>, ReduceLogicTypes, PerElement,
       kCanGiveScalar},
      {"reduce_any", kArguments, "Out", Reduce<Operation::kAny>, ReduceLogicTypes, PerElement,
       kCanGiveScalar},
      {"arg_max", "X axis; axis keepdims flatten dtype", "Out", ArgExtreme<true>, ArgExtremeTypes,
       PerElement, kCanGiveScalar},
      {"arg_min", "X axis; axis keepdims flatten dtype", "Out", ArgExtreme<false>, ArgExtremeTypes,
       PerElement, kCanGiveScalar},
      {"cumsum", "X axis; axis flatten exclusive reverse dtype", "Out", Scan<false>, ScanTypes,
       PerElement},
      {"cumprod", "X; dim exclusive reverse dtype", "Out", Scan<true>, ScanTypes, PerElement},
      {"p_norm", "X; porder axis keepdim asvector", "Out", PNorm, PNormTypes, PerElement,
       kCanGiveScalar},
      {"frobenius_norm", "X dim; dim keep_dim reduce_all", "Out", PNorm, ReduceTypes, PerElement,
       kCanGiveScalar},
      {"logsumexp", "X; axis keepdim reduce_all", "Out", LogSumExp, LogSumExpTypes, PerElement,
       kCanGiveScalar},
      {"norm", "X; axis epsilon", "Out Norm", Normalize, SameRank, PerElement},
      {"cos_sim", "X Y", "Out XNorm YNorm", CosineSimilarity, OfRank<2>, PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
