// Ops that order elements. Of equal elements the earlier comes first, and NaN is the largest.
#include "lite/ops/math/sort.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "lite/ops/common/arguments.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/wide.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// Gives the elements of each row whose places in its order are [first, last).
void SortRows(OpContext& op, const AroundAxis& around, int64_t first, int64_t last, bool descending,
              const Shape& shape) {
  const Tensor& x = op.Input("X");
  Tensor& out = op.Output("Out", x.dtype, shape);
  Tensor& indices = op.Output("Indices", DataType::kInt64, shape);
  if (!op.computing() || out.size() == 0) return;
  const Ints keys = OrderKeys(op, x);
  struct Entry {
    int64_t key;
    int64_t index;
    auto operator<=>(const Entry&) const = default;
  };
  const std::span<Entry> entries = op.Scratch<Entry>(around.length);
  const std::span<int64_t> offsets = op.Scratch<int64_t>(out.size());
  const AroundAxis kept({around.outer, last - first, around.inner}, 1);
  for (int64_t row = 0; row < around.rows(); ++row) {
    const int64_t start = around.RowStart(row);
    for (int64_t i = 0; i < around.length; ++i) {
      const int64_t key = keys[start + i * around.inner];
      entries[i] = {descending ? ~key : key, i};
    }
    std::nth_element(entries.begin(), entries.begin() + last - 1, entries.end());
    std::sort(entries.begin(), entries.begin() + last);
    for (int64_t i = first, at = kept.RowStart(row); i < last; ++i, at += around.inner) {
      indices.data<int64_t>()[at] = entries[i].index;
      offsets[at] = start + entries[i].index * around.inner;
    }
  }
  CopySlices(x, offsets, 1, out);
}

void Argsort(OpContext& op) {
  const Shape& shape = op.Input("X").shape;
  const AroundAxis around(shape, op.Attr<int>("axis", -1));
  SortRows(op, around, 0, around.length, op.Attr<bool>("descending", false), shape);
}

void TopK(OpContext& op) {
  Shape shape = op.Input("X").shape;
  const AroundAxis around(shape, op.Attr<int>("axis", -1));
  const int64_t k = IntArgument(op, "K", "k", 1);
  Require(k >= (shape.rank() == 0 ? 1 : 0) && k <= around.length, "k is {} for a dimension of {}",
          k, around.length);
  if (shape.rank() > 0) shape[around.axis] = k;
  SortRows(op, around, 0, k, op.Attr<bool>("largest", true), shape);
}

void KthValue(OpContext& op) {
  const Shape& shape = op.Input("X").shape;
  const AroundAxis around(shape, op.Attr<int>("axis", -1));
  const int64_t k = op.Attr<int64_t>("k", 1);
  Require(k >= 1 && k <= around.length, "k is {} for a dimension of {}", k, around.length);
  SortRows(op, around, k - 1, k, false,
           ResultShape(
               op, DropAxes(shape, AxisSet().set(around.axis), op.Attr<bool>("keepdim", false))));
}

// Where each value would go in one sorted vector, or in the sorted row of its own.
void SearchSorted(OpContext& op) {
  const Tensor& sorted = op.Input("SortedSequence");
  const Tensor& values = op.Input("Values");
  const int rank = sorted.rank();
  Require(rank == 1 || (rank > 1 && rank == values.rank() &&
                        sorted.shape.Slice(0, rank - 1) == values.shape.Slice(0, rank - 1)),
          "the shapes may differ only in their last dimension");
  Tensor& out = op.Output(
      "Out", op.Attr<bool>("out_int32", false) ? DataType::kInt32 : DataType::kInt64, values.shape);
  if (!op.computing()) return;
  const DataType type = CommonType(sorted.dtype, values.dtype);
  const auto keys_of = [&](const Tensor& x) {
    return OrderKeys(op, {type, x.shape, const_cast<void*>(ElementsAs(op, x, type))});
  };
  const Ints rows = keys_of(sorted);
  const Ints wanted = keys_of(values);
  const int64_t length = sorted.shape.back();
  const bool right = op.Attr<bool>("right", false);
  FillAs<int64_t>(op, out, [&](int64_t* places) {
    for (int64_t i = 0; i < std::ssize(wanted); ++i) {
      const Ints row = rows.subspan(rank == 1 ? 0 : i / values.shape.back() * length, length);
      const auto before = [&](int64_t key) { return right ? key <= wanted[i] : key < wanted[i]; };
      places[i] = std::partition_point(row.begin(), row.end(), before) - row.begin();
    }
  });
}

// Equal slices along an axis.
struct Group {
  int64_t first;  // The index of the earliest.
  int64_t count;
  int64_t start;  // Where its indices start in the order.
};

// Sorts `order`, the slices' indices, and returns its runs of equal slices.
std::span<Group> FindGroups(OpContext& op, const AroundAxis& around, Ints keys,
                            std::span<int64_t> order) {
  const int64_t width = around.rows();
  const std::span<int64_t> rows = op.Scratch<int64_t>(std::ssize(keys));
  const Shape shape{around.length, around.outer, around.inner};
  CopyStrided(DataType::kInt64, shape, keys.data(), {around.inner, around.length * around.inner, 1},
              rows.data(), shape.Strides());
  const auto compare = [&](int64_t a, int64_t b) {
    const Ints left = rows.subspan(a * width, width);
    const Ints right = rows.subspan(b * width, width);
    return std::lexicographical_compare_three_way(left.begin(), left.end(), right.begin(),
                                                  right.end());
  };
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
    const auto relation = compare(a, b);
    return relation != 0 ? relation < 0 : a < b;
  });
  const std::span<Group> groups = op.Scratch<Group>(around.length);
  size_t count = 0;
  for (int64_t i = 0; i < around.length; ++i) {
    if (i == 0 || compare(order[i - 1], order[i]) != 0) groups[count++] = {order[i], 0, i};
    ++groups[count - 1].count;
  }
  return groups.first(count);
}

// Without is_sorted, the values come in the order of their first appearance. Index tells which of
// them each element is.
void Unique(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Ints axis = op.IntsAttr("axis");
  Shape shape = axis.empty() ? Shape{x.size()} : AtLeastVector(x.shape);
  const AroundAxis around(shape, axis.empty() ? 0 : axis[0]);
  const std::span<int64_t> order = op.Scratch<int64_t>(around.length);
  const std::span<Group> groups = FindGroups(op, around, OrderKeys(op, x), order);
  if (!op.Attr<bool>("is_sorted", false)) std::ranges::sort(groups, {}, &Group::first);

  const int64_t count = shape[around.axis] = std::ssize(groups);
  const std::span<int64_t> offsets = op.Scratch<int64_t>(around.outer * count);
  for (int64_t i = 0; i < std::ssize(offsets); ++i) {
    offsets[i] = (i / count * around.length + groups[i % count].first) * around.inner;
  }
  CopySlices(x, offsets, around.inner, op.Output("Out", x.dtype, shape));

  const DataType type = IndexTypeAttr(op, "dtype");
  const std::span<int64_t> numbers = op.Scratch<int64_t>(around.length);
  std::ranges::transform(groups, numbers.begin(), &Group::first);
  Store(numbers, op.Output("Indices", type, {count}));
  std::ranges::transform(groups, numbers.begin(), &Group::count);
  Store(numbers, op.Output(op.Is("unique") ? "Counts" : "Count", type, {count}));
  for (int64_t i = 0; i < count; ++i) {
    for (const int64_t index : order.subspan(groups[i].start, groups[i].count)) numbers[index] = i;
  }
  Store(numbers, op.Output("Index", type, {around.length}));
}

void SortTypes(TypeContext& op) {
  op.Output("Out", {op.main().dtype, op.main().rank});
  op.Output("Indices", {DataType::kInt64, op.main().rank});
}

void KthValueTypes(TypeContext& op) {
  const ir::Type x = op.main();
  const Rank rank = LargerRank(RankPlus(x.rank, op.Attr<bool>("keepdim", false) ? 0 : -1), 0);
  op.Output("Out", op.Result(x.dtype, rank));
  op.Output("Indices", op.Result(DataType::kInt64, rank));
}

void SearchSortedTypes(TypeContext& op) {
  const bool narrow = op.Attr<bool>("out_int32", false);
  op.AllOutputs(WithDtype(op.Input("Values"), narrow ? DataType::kInt32 : DataType::kInt64));
}

}  // namespace

Ints OrderKeys(OpContext& op, const Tensor& x) {
  if (!IsReal(x.dtype)) return op.IntValues(x);
  const std::span<int64_t> keys = op.Scratch<int64_t>(x.size());
  std::ranges::transform(op.FloatValues(x), keys.begin(), [](double value) {
    const auto magnitude = std::bit_cast<int64_t>(std::abs(value));
    if (std::isnan(value)) return kNanKey;
    return value < 0 ? -magnitude : magnitude;
  });
  return keys;
}

void UniqueTypes(TypeContext& op) {
  const ir::Type x = op.main();
  op.AllOutputs({op.TypeAttr("dtype", DataType::kInt64), 1});
  op.Output("Out", {x.dtype, op.IntsAttr("axis").empty() ? 1 : LargerRank(x.rank, 1)});
}

std::span<const OpDef> SortOps() {
  static constexpr OpDef kOps[] = {
      {"argsort", "X; axis descending", "Out Indices", Argsort, SortTypes, PerElement},
      {"top_k_v2", "X K; k axis largest", "Out Indices", TopK, SortTypes, PerElement},
      {"kthvalue", "X; k axis keepdim", "Out Indices", KthValue, KthValueTypes, PerElement,
       kCanGiveScalar},
      {"searchsorted", "SortedSequence Values; out_int32 right", "Out", SearchSorted,
       SearchSortedTypes, PerElement},
      {"unique", "X; axis dtype is_sorted", "Out Indices Index Counts", Unique, UniqueTypes,
       PerElement, kSizedInRun},
      {"unique_with_counts", "X; dtype", "Out Index Count", Unique, UniqueTypes, PerElement,
       kSizedInRun},
  };
  return kOps;
}

}  // namespace oarlock::ops
