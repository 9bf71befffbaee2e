// The ops of graph networks, which pool rows by segment or along edges.
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/wide.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

enum class Pooling : uint8_t { kSum, kMean, kMax, kMin };

Pooling ReadPooling(const OpContext& op, Name attr) {
  constexpr std::string_view kNames[] = {"SUM", "MEAN", "MAX", "MIN"};
  const std::string_view name = op.Attr<std::string>(attr, "SUM");
  const auto* found = std::ranges::find(kNames, name);
  if (found == std::end(kNames)) Unsupported("the {} {} is not known", attr, name);
  return static_cast<Pooling>(found - std::begin(kNames));
}

// Pools the row `sources[i]` of `x` into the row `targets[i]` of `out`, for each i. Without
// `sources` it takes the row i. A row that gets nothing is 0. It returns how many each row got.
Ints PoolRows(OpContext& op, Pooling pooling, const Tensor& x, Ints sources, Ints targets,
              Tensor& out) {
  const std::span<int64_t> counts = Zeros<int64_t>(op, out.shape[0]);
  const int64_t width = x.shape.Product(1, x.rank());
  VisitWide(x.dtype, [&]<typename T>() {
    const T* rows = Values<T>(op, x).data();
    const std::span<T> pools = Zeros<T>(op, out.size());
    for (int64_t i = 0; i < std::ssize(targets); ++i) {
      const int64_t source = sources.empty() ? i : sources[i];
      Require(source >= 0 && source < x.shape[0] && targets[i] >= 0 && targets[i] < out.shape[0],
              "row {} of {} cannot go to row {} of {}", source, x.shape[0], targets[i],
              out.shape[0]);
      const bool first = counts[targets[i]]++ == 0;
      for (int64_t k = 0; k < width; ++k) {
        const T value = rows[source * width + k];
        T& pool = pools[targets[i] * width + k];
        if (first || pooling == Pooling::kSum || pooling == Pooling::kMean) {
          pool = Plus(pool, value);
        } else {
          pool = pooling == Pooling::kMax ? Larger(pool, value) : Smaller(pool, value);
        }
      }
    }
    for (int64_t i = 0; pooling == Pooling::kMean && i < out.size(); ++i) {
      pools[i] /= static_cast<T>(std::max<int64_t>(counts[i / width], 1));
    }
    Store(pools, out);
  });
  return counts;
}

const Tensor& Rows(const OpContext& op) {
  const Tensor& x = op.Input("X");
  Require(x.rank() > 0, "X must have rows");
  return x;
}

void SegmentPool(OpContext& op) {
  const Tensor& x = Rows(op);
  const Ints ids = Indices(op, SizedInput(op, "SegmentIds", x.shape[0]));
  Require(std::ranges::is_sorted(ids), "the segment ids must be in rising order");
  Shape shape = x.shape;
  shape[0] = ids.empty() ? 0 : CheckedSize(ids.back(), 0, "a segment id") + 1;
  Tensor& out = op.Output("Out", x.dtype, shape);
  const Ints counts = PoolRows(op, ReadPooling(op, "pooltype"), x, {}, ids, out);
  Store(counts, op.Output("SummedIds", x.dtype, {shape[0], 1}));
}

// Without Src_index, X holds one message for each edge, and Nodes tells how many nodes there are.
void SendAndReceive(OpContext& op) {
  const Tensor& x = Rows(op);
  const Tensor& targets = op.Input("Dst_index");
  const Tensor* sources = OptionalSizedInput(op, "Src_index", targets.size());
  const Tensor* nodes = op.OptionalInput("Nodes");
  const Ints size = op.IntsFrom("Out_size", "", "out_size");
  Shape shape = x.shape;
  if (nodes != nullptr) shape[0] = AtLeastVector(nodes->shape)[0];
  if (!size.empty() && size[0] > 0) shape[0] = size[0];
  const Pooling pooling = ReadPooling(op, "reduce_op");
  Tensor& out = op.Output("Out", x.dtype, shape);
  Tensor& counts = op.Output("Dst_count", DataType::kInt32, {shape[0]});
  if (!op.computing()) return;
  const Ints from = sources != nullptr ? Indices(op, *sources) : Ints();
  Store(PoolRows(op, pooling, x, from, Indices(op, targets), out), counts);
}

// Adds or multiplies each row of X and the same row of Y, which are broadcast against each other.
void CombineRows(OpContext& op) {
  Tensor x{Rows(op).dtype, Rows(op).shape, Rows(op).bytes};
  Tensor y{op.Input("Y").dtype, op.Input("Y").shape, op.Input("Y").bytes};
  Require(y.rank() > 0 && y.shape[0] == x.shape[0], "X and Y must have as many rows");
  while (x.rank() < y.rank()) x.shape.Insert(1, 1);
  while (y.rank() < x.rank()) y.shape.Insert(1, 1);
  Tensor& out = op.Output("Out", x.dtype, BroadcastShapes(x.shape, y.shape).out);
  if (!MustFill(op, out)) return;
  const bool multiply = op.Attr<bool>("multiply", false);
  VisitWide(x.dtype, [&]<typename T>() {
    const std::span<T> results = op.Scratch<T>(out.size());
    std::ranges::transform(Values<T>(op, BroadcastTo(op, x, out.shape)),
                           Values<T>(op, BroadcastTo(op, y, out.shape)), results.begin(),
                           multiply ? Times<T> : Plus<T>);
    Store(results, out);
  });
}

void CombineRowsTypes(TypeContext& op) {
  op.AllOutputs({op.main().dtype, LargerRank(op.main().rank, op.Input("Y").rank)});
}

void PoolingTypes(TypeContext& op) {
  SameRank(op);
  op.Output("SummedIds", {op.main().dtype, 2});
  op.Output("Dst_count", {DataType::kInt32, 1});
}

}  // namespace

std::span<const OpDef> SegmentOps() {
  static constexpr OpDef kOps[] = {
      {"combine_rows", "X Y; multiply", "Out", CombineRows, CombineRowsTypes, PerElement},
      {"graph_send_recv", "X Src_index Dst_index Out_size Nodes#; reduce_op out_size",
       "Out Dst_count", SendAndReceive, PoolingTypes, PerElement},
      {"segment_pool", "X SegmentIds; pooltype", "Out SummedIds", SegmentPool, PoolingTypes,
       PerElement, kSizedInRun},
  };
  return kOps;
}

}  // namespace oarlock::ops
