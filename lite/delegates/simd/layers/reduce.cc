// Operators that reduce or search a tensor along axes.
#include "lite/ops/math/reduce.h"

#include <cmath>
#include <cstring>

#include "lite/delegates/simd/kernels/reductions.h"
#include "lite/delegates/simd/kernels/rows.h"
#include "lite/delegates/simd/layers/packing.h"
#include "lite/delegates/simd/layers/tensor_operators.h"
#include "lite/ops/common/layout.h"

namespace oarlock::simd {
namespace {

// A tensor as [outer, length, inner], of which the middle axis is reduced.
struct Stretch {
  int64_t outer;
  int64_t length;
  int64_t inner;
};

// Takes the innermost run of reduced axes out of `shape`. Its length is 1 if there is none.
Stretch TakeStretch(Shape& shape, ops::AxisSet axes) {
  int last = shape.rank();
  while (last > 0 && (!axes[last - 1] || shape[last - 1] == 1)) --last;
  int first = last;
  while (first > 0 && (axes[first - 1] || shape[first - 1] == 1)) --first;
  const Stretch stretch{shape.Product(0, first), shape.Product(first, last),
                        shape.Product(last, shape.rank())};
  std::fill(shape.begin() + first, shape.begin() + last, 1);
  return stretch;
}

void ReduceStretch(runtime::KernelContext& op, Reduction kind, const float* in, Stretch s,
                   float* out) {
  if (s.inner == 1) {
    return ForRanges(op, s.outer, 4 * s.length + 64, [&](int64_t first, int64_t count) {
      ReduceRows(kind, in + first * s.length, count, s.length, out + first);
    });
  }
  // A strip's results stay in L1.
  constexpr int64_t kStrip = 1024;
  const int64_t strips = CeilDiv(s.inner, kStrip);
  ForRanges(op, s.outer * strips, 4 * s.length * std::min(s.inner, kStrip),
            [&](int64_t first, int64_t count) {
              for (int64_t i = first; i < first + count; ++i) {
                const int64_t column = i % strips * kStrip;
                ReduceColumns(kind, in + i / strips * s.length * s.inner + column, s.inner,
                              s.length, std::min(kStrip, s.inner - column),
                              out + i / strips * s.inner + column);
              }
            });
}

// Whether any, or else all, of the bools are true.
void ReduceStretch(runtime::KernelContext& op, Reduction kind, const bool* in, Stretch s,
                   bool* out) {
  const bool decisive = kind == Reduction::kMax;
  ForRanges(op, s.outer, s.length * s.inner, [&](int64_t first, int64_t count) {
    for (int64_t i = first; i < first + count; ++i) {
      const bool* rows = in + i * s.length * s.inner;
      bool* results = out + i * s.inner;
      if (s.inner == 1) {
        *results = (std::memchr(rows, decisive ? 1 : 0, s.length) != nullptr) == decisive;
        continue;
      }
      std::copy_n(rows, s.inner, results);
      for (const bool* row = rows + s.inner; row < rows + s.length * s.inner; row += s.inner) {
        for (int64_t j = 0; j < s.inner; ++j)
          results[j] = row[j] == decisive ? decisive : results[j];
      }
    }
  });
}

template <typename T>
void ReduceAxes(runtime::KernelContext& op, Reduction kind, const T* in, Shape shape,
                ops::AxisSet axes, T* out) {
  const int64_t results = ops::DropAxes(shape, axes).size();
  for (T* reduced = nullptr; reduced != out; in = reduced) {
    const Stretch stretch = TakeStretch(shape, axes);
    reduced = shape.size() == results ? out : op.Scratch<T>(shape.size()).data();
    ReduceStretch(op, kind, in, stretch, reduced);
  }
}

class Reduce : public Operator {
 public:
  Reduce(const ir::Node& node, bool of_image)
      : of_image_(of_image),
        keeps_(node.attrs.GetAttr<bool>("keep_dim", false)),
        averages_(node.Is("reduce_mean")),
        kind_(node.Is("reduce_max") || node.Is("reduce_any")   ? Reduction::kMax
              : node.Is("reduce_min") || node.Is("reduce_all") ? Reduction::kMin
                                                               : Reduction::kSum) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const Tensor& x = op.Input("X");
    const Shape shape = of_image_ ? ChannelsFirst(x.shape) : x.shape;
    ops::AxisSet axes = ops::ReducedAxes(op, shape.rank());
    const Shape kept = ops::DropAxes(shape, axes, true);
    Tensor& out =
        op.Output("Out", x.dtype,
                  of_image_ && keeps_ ? ChannelsLast(kept)
                                      : ops::ResultShape(op, ops::DropAxes(shape, axes, keeps_)));
    if (!ops::MustFill(op, out)) return;
    settings.Report(of_image_ ? "reduce_image" : "reduce");
    if (x.dtype == DataType::kBool) {
      if (x.size() > 0) return ReduceAxes(op, kind_, x.data<bool>(), shape, axes, out.data<bool>());
      std::ranges::fill(out.values<bool>(), kind_ == Reduction::kMin);
      return;
    }
    float* results =
        of_image_ && !keeps_ ? op.Scratch<float>(out.size()).data() : out.data<float>();
    if (of_image_)
      axes = ops::AxisSet().set(0, axes[0]).set(1, axes[2]).set(2, axes[3]).set(3, axes[1]);
    if (x.size() > 0) {
      ReduceAxes(op, kind_, x.data<float>(), x.shape, axes, results);
    } else {
      ops::Require(kind_ == Reduction::kSum, "there are no elements to reduce");
      std::fill_n(results, out.size(), 0);
    }
    if (averages_) {
      // A quotient, since a mean may be rounded to a size.
      const int64_t count = x.size() / out.size();
      const auto divisor = static_cast<float>(count);
      BinaryRows(BinaryKind::kDiv, {results, 0, true}, {&divisor, 0, false}, results, 1,
                 out.size());
    }
    if (results == out.bytes) return;
    View pixels(results, ChannelsLast(kept));
    pixels.Permute(op, {0, 3, 1, 2});
    CopyDense(op, pixels, out.data<float>());
  }

 private:
  bool of_image_;
  bool keeps_;
  bool averages_;
  Reduction kind_;
};

class RowArgMax : public Operator {
 public:
  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const Tensor& x = op.Input("X");
    const int64_t length = x.shape.back();
    ops::Require(length > 0, "there are no elements to search");
    const Shape shape =
        ops::DropAxes(x.shape, ops::AxisSet().set(x.rank() - 1), op.Attr<bool>("keepdims", false));
    const float* in = x.data<float>();
    Tensor& out = op.Output("Out", ops::IndexTypeAttr(op, "dtype"), ops::ResultShape(op, shape));
    if (!op.computing()) return;
    settings.Report("row_arg_max");
    ops::FillAs<int64_t>(op, out, [&](int64_t* found) {
      ForRanges(op, out.size(), 4 * length, [&](int64_t first, int64_t count) {
        for (int64_t row = first; row < first + count; ++row)
          found[row] = FirstLargest(in + row * length, length);
      });
    });
  }
};

class TopK : public Operator {
 public:
  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const Tensor& x = op.Input("X");
    const int64_t length = x.shape.back();
    const int64_t k = ops::IntArgument(op, "K", "k", 1);
    ops::Require(k >= 0 && k <= length, "k is {} for a dimension of {}", k, length);
    Shape shape = x.shape;
    shape[shape.rank() - 1] = k;
    const float* in = x.data<float>();
    float* values = op.Output("Out", x.dtype, shape).data<float>();
    auto* indices = op.Output("Indices", DataType::kInt64, shape).data<int64_t>();
    if (!op.computing() || shape.size() == 0) return;
    settings.Report("top_k");
    const int64_t room = std::min(length, 2 * k + 32);
    const auto memory = op.ThreadScratch<Entry>(room);
    const int64_t rows = shape.size() / k;
    const int64_t tasks = std::min(rows, TaskCount(op.pool(), 16 * x.size()));
    op.pool().For(tasks, [&](int64_t task, int thread) {
      const std::span<Entry> entries(memory[thread], room);
      for (int64_t row = rows * task / tasks; row < rows * (task + 1) / tasks; ++row) {
        FindBest(in + row * length, length, k, entries);
        for (int64_t i = 0; i < k; ++i)
          std::tie(values[row * k + i], indices[row * k + i]) = entries[i];
      }
    });
  }

 private:
  using Entry = std::pair<float, int64_t>;

  // Sorts the best `k` to the front of `entries`. Whenever those are full, they are cut down to the
  // best, and the last of these is a bound that most of the later elements fail.
  static void FindBest(const float* row, int64_t length, int64_t k, std::span<Entry> entries) {
    // NaN is the largest, and of equal values the earlier comes first.
    const auto is_better = [](const Entry& a, const Entry& b) {
      if (a.first > b.first || a.first < b.first) return a.first > b.first;
      return std::isnan(a.first) != std::isnan(b.first) ? std::isnan(a.first) : a.second < b.second;
    };
    int64_t at = 0;
    for (Entry& entry : entries) entry = {row[at], at}, ++at;
    for (auto end = entries.end(); end != entries.begin() + k;) {
      std::nth_element(entries.begin(), entries.begin() + k - 1, end, is_better);
      const float bound = entries[k - 1].first;
      for (end = entries.begin() + k; end != entries.end() && at < length; ++at) {
        at += FirstAbove(row + at, length - at, bound);
        if (at < length) *end++ = {row[at], at};
      }
    }
    std::sort(entries.begin(), entries.begin() + k, is_better);
  }
};

}  // namespace

OperatorPtr MakeReduce(const ir::Node& node, bool of_image) {
  return std::make_shared<Reduce>(node, of_image);
}
OperatorPtr MakeRowArgMax() { return std::make_shared<RowArgMax>(); }
OperatorPtr MakeTopK() { return std::make_shared<TopK>(); }

}  // namespace oarlock::simd
