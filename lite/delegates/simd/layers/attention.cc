// Attention in tiles. One thread takes a panel of queries past all the keys, a block of them at a
// time, and keeps only a running softmax. Keys and values are read where they lie, unpacked.
#include "lite/delegates/simd/kernels/attention.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "lite/core/cancellation.h"
#include "lite/delegates/simd/kernels/pixels.h"
#include "lite/delegates/simd/kernels/rows.h"
#include "lite/delegates/simd/layers/packing.h"
#include "lite/delegates/simd/layers/tensor_operators.h"
#include "lite/ops/common/elements.h"

namespace oarlock::simd {
namespace {

using ops::ScoreStep;

constexpr float kHidden = -std::numeric_limits<float>::infinity();
// The scores of so many keys and one panel fill half of the smallest L1 of a core with such panels.
constexpr int64_t kBlockKeys = 96;
constexpr int64_t kWidestPanel = 48;
// So few queries would leave most lanes of a panel idle, and are taken one at a time.
constexpr int64_t kFewQueries = 3;

// What a step reads for each score.
struct Operand {
  float At(int64_t offset) const {
    return bools != nullptr ? static_cast<float>(bools[offset]) : floats[offset];
  }

  ScoreStep step;
  float fill;
  const float* floats;
  const bool* bools;  // In the place of `floats`, for a condition.
  Loops items;
  Loops queries;
  const int64_t* keys;  // The offset of each.
  // If those all lie within one block's length, as for a bias by row or column, the lowest and the
  // highest.
  std::optional<std::pair<int64_t, int64_t>> narrow_range;
};

struct Problem {
  const ops::AttentionGeometry& g;
  Matrices q;
  Matrices k;  // Keys by depth.
  Matrices v;
  std::span<const Operand> operands;
  float* out;
  Loops out_items;
  int64_t out_row_step;
};

// One thread's work, and the memory for it.
class Worker {
 public:
  // `memory` may be null, to learn only the size.
  Worker(const Problem& problem, float* memory)
      : p_(problem), g_(problem.g), features_(problem.v.first.columns) {
    const auto take = [&](int64_t count) {
      float* part = memory != nullptr ? memory + memory_size_ : nullptr;
      memory_size_ = CheckedAdd(memory_size_, RoundUp(count, kCacheLine) + kCacheLine);
      return part;
    };
    const int64_t width = 3 * VectorLanes();
    const bool few = g_.queries <= kFewQueries;
    queries_ = take(g_.depth * width);
    scores_ = take(few ? g_.keys : kBlockKeys * width);
    if (few) return;
    results_ = take(features_ * width);
    softmax_ = {take(width), take(width), take(width)};
    for (size_t i = 0; i < p_.operands.size(); ++i) tables_[i] = take(kBlockKeys * width);
    rows_ = take(kBlockKeys * width);
    // Rows that lie far apart fall into few cache sets, so several panels are better off with a
    // copy.
    const auto is_spread = [&](const Matrix& m) {
      return g_.queries > width && m.column_step == 1 && m.row_step > m.columns;
    };
    if (is_spread(p_.k.first)) keys_.memory = take(g_.keys * g_.depth);
    if (is_spread(p_.v.first)) values_.memory = take(g_.keys * features_);
    for (float* table : tables_) {
      if (table != nullptr) std::fill_n(table, kBlockKeys * width, 0);
    }
  }

  int64_t memory_size() const { return memory_size_; }

  void Attend(int64_t item, Columns queries) {
    item_ = item;
    float* out = p_.out + p_.out_items.OffsetOf(item);
    if (g_.queries <= kFewQueries) {
      for (int64_t query = queries.first; query < queries.last; ++query)
        AttendOne(query, out + query * p_.out_row_step);
      return;
    }
    const Matrix k = keys_.Of(p_.k[item]);
    const Matrix v = values_.Of(p_.v[item]);
    for (int64_t first = queries.first; first < queries.last && !ShouldStop(); first += width_) {
      width_ = PanelWidth(g_.queries - first, VectorLanes());
      AttendPanel(k, v, first, std::min(width_, g_.queries - first), out + first * p_.out_row_step);
    }
  }

 private:
  // A dense copy of the latest matrix, if there is memory for one. Heads may share their keys.
  struct DenseCopy {
    Matrix Of(const Matrix& matrix) {
      if (memory == nullptr) return matrix;
      if (std::exchange(original, matrix.data) != matrix.data) {
        CopyRuns(matrix.data, nullptr, matrix.row_step, memory, matrix.columns, matrix.rows,
                 matrix.columns);
      }
      return {memory, matrix.rows, matrix.columns, matrix.columns, 1};
    }

    float* memory = nullptr;
    const float* original = nullptr;
  };

  static Matrix RowsOf(Matrix matrix, int64_t first, int64_t count) {
    matrix.data += first * matrix.row_step;
    matrix.rows = count;
    return matrix;
  }

  int64_t SeenKeys(int64_t query) const {
    return std::clamp<int64_t>(g_.LastKey(query) + 1, 0, g_.keys);
  }

  void AttendOne(int64_t query, float* out) const {
    const Matrix q = RowsOf(p_.q[item_], query, 1);
    for (int64_t i = 0; i < g_.depth; ++i) queries_[i] = q.data[i * q.column_step] * g_.scale;
    const int64_t keys = SeenKeys(query);
    if (keys == 0) {
      std::fill_n(out, features_, std::nanf(""));
      return;
    }
    MatrixTimesVector(RowsOf(p_.k[item_], 0, keys), queries_, scores_);
    for (const Operand& operand : p_.operands) {
      const int64_t start = operand.items.OffsetOf(item_) + operand.queries.OffsetOf(query);
      for (int64_t key = 0; key < keys; ++key) {
        scores_[key] = ops::AfterStep(operand.step, scores_[key],
                                      operand.At(start + operand.keys[key]), operand.fill);
      }
    }
    SoftmaxRows(scores_, scores_, 1, keys);
    MatrixTimesVector(RowsOf(p_.v[item_], 0, keys).Transposed(), scores_, out);
  }

  void AttendPanel(const Matrix& k, const Matrix& v, int64_t first, int64_t count,
                   float* out) const {
    PackPanel(RowsOf(p_.q[item_], first, count).Transposed(), width_, queries_);
    const PostOp scale{.kind = PostOp::kAffine, .a = g_.scale};
    ApplyPostOps({&scale, 1}, queries_, nullptr, queries_, g_.depth * width_);
    std::fill_n(softmax_.largest, width_, kHidden);
    std::fill_n(softmax_.sums, width_, 0);

    const int64_t seen = std::max<int64_t>(SeenKeys(first + count - 1), 1);
    const int64_t step = RoundUp(CeilDiv(seen, CeilDiv(seen, kBlockKeys)), 8);
    for (int64_t key = 0; key < seen; key += step) {
      const int64_t keys = std::min(step, seen - key);
      MultiplyPanel(RowsOf(k, key, keys), queries_, width_, nullptr, scores_);
      for (const Operand& operand : p_.operands) {
        ApplyScoreStep(operand.step, operand.fill, Read(operand, first, count, key, keys), scores_,
                       keys, width_);
      }
      for (int64_t i = std::max(SeenKeys(first), key); i < key + keys; ++i) {
        std::fill_n(scores_ + (i - key) * width_, std::min(i - g_.LastKey(first), width_), kHidden);
      }
      UpdateSoftmax(softmax_, scores_, keys, width_);
      MultiplyPanel(RowsOf(v, key, keys).Transposed(), scores_, width_,
                    key > 0 ? softmax_.factors : nullptr, results_);
    }
    // A query that sees no key gets NaN, as from a softmax of nothing but minus infinities.
    for (int64_t i = 0; i < width_; ++i)
      softmax_.sums[i] = softmax_.largest[i] == kHidden ? std::nanf("") : 1 / softmax_.sums[i];
    BinaryRows(BinaryKind::kMul, {results_, width_, true}, {softmax_.sums, 0, true}, results_,
               features_, width_);
    Transpose(results_, width_, out, p_.out_row_step, features_, count);
  }

  // The operand's values for a block, with those of one key side by side.
  ScoreOperand Read(const Operand& operand, int64_t first, int64_t count, int64_t key,
                    int64_t keys) const {
    const int64_t* offsets = operand.keys + key;
    const int64_t start = operand.items.OffsetOf(item_);
    const std::optional<int64_t> query_step = operand.queries.Step(0);
    if (query_step == 0 && operand.bools == nullptr)
      return {operand.floats + start, offsets, 0, 1, false};
    float* table = tables_[&operand - p_.operands.data()];
    if (operand.narrow_range && key > 0)
      return {table, offsets, operand.narrow_range->first, width_, true};
    const auto [lowest, highest] = std::minmax_element(offsets, offsets + keys);
    const auto [low, high] = operand.narrow_range.value_or(std::pair(*lowest, *highest));
    const int64_t span = high - low + 1;
    if (span <= kBlockKeys && query_step && operand.bools == nullptr) {
      Transpose(operand.floats + start + first * *query_step + low, *query_step, table, width_,
                count, span);
      return {table, offsets, low, width_, true};
    }
    const bool is_run = span <= kBlockKeys;
    const int64_t length = is_run ? span : keys;
    std::array<int64_t, kWidestPanel> queries;
    operand.queries.Offsets(first, count, queries.data());
    if (is_run && operand.bools == nullptr) {
      CopyRuns(operand.floats + start + low, queries.data(), 1, rows_, length, count, length);
    } else {
      for (int64_t i = 0; i < count; ++i) {
        const int64_t row = start + queries[i];
        if (is_run) BoolsToFloats(operand.bools + row + low, rows_ + i * length, length);
        for (int64_t j = 0; !is_run && j < keys; ++j)
          rows_[i * length + j] = operand.At(row + offsets[j]);
      }
    }
    Transpose(rows_, length, table, width_, count, length);
    return {table, is_run ? offsets : kInOrder.data(), is_run ? low : 0, width_, true};
  }

  static constexpr auto kInOrder = [] {
    std::array<int64_t, kBlockKeys> offsets{};
    std::iota(offsets.begin(), offsets.end(), 0);
    return offsets;
  }();

  const Problem& p_;
  const ops::AttentionGeometry& g_;
  int64_t features_;  // Of a value.
  int64_t memory_size_ = 0;
  int64_t item_ = 0;
  int64_t width_ = 0;  // Of the panel at hand.
  float* queries_;
  float* scores_;
  float* results_ = nullptr;
  RunningSoftmax softmax_{};
  // Each operand's values as a panel, and one's as rows before that.
  std::array<float*, ops::kMostScoreSteps> tables_{};
  float* rows_ = nullptr;
  DenseCopy keys_;
  DenseCopy values_;
};

Shape WithMatrix(Shape shape, const Shape& matrices) {
  std::copy_n(matrices.end() - 2, 2, shape.end() - 2);
  return shape;
}

void SwapLastAxes(runtime::KernelContext& op, View& view) {
  Shape order = view.shape;
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[order.rank() - 2], order[order.rank() - 1]);
  view.Permute(op, order);
}

class Attention : public Operator {
 public:
  Attention(ir::Node node, std::vector<Source> sources, bool swaps_heads)
      : node_(std::move(node)), sources_(std::move(sources)), swaps_heads_(swaps_heads) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    // Q, K, V and the operands. Only the float32 ones have a source, and so a view with elements.
    const std::span<View> views = op.Scratch<View>(std::ssize(node_.inputs));
    std::array<Tensor, 3 + ops::kMostScoreSteps> tensors;
    for (size_t i = 0, next = 0; i < views.size(); ++i) {
      const bool has_source = i < 3 || !ops::IsPlainOperand(node_, i - 3);
      const Tensor* plain = has_source ? nullptr : &op.tensor(node_.inputs[i].value);
      std::construct_at(&views[i],
                        has_source ? sources_[next++].Read(op) : View(nullptr, plain->shape));
      tensors[i].shape = views[i].shape;
      if (plain != nullptr)
        std::tie(tensors[i].dtype, tensors[i].bytes) = std::pair(plain->dtype, plain->bytes);
    }
    const std::span<Tensor> inputs(tensors.data(), views.size());
    const ops::AttentionGeometry g =
        op.AsNode(node_, [&] { return ops::AttentionGeometryOf(op, inputs); });
    Shape shape = g.out;
    if (swaps_heads_) std::swap(shape[1], shape[2]);
    float* out = op.Output("Out", DataType::kFloat32, shape).data<float>();
    // The limit holds for scores that are computed in tiles as for ones that are stored.
    ops::CheckTensorSize(DataType::kFloat32, g.scores[0], op.limits());
    if (!op.computing() || shape.size() == 0) return;
    Shape strides = shape.Strides();
    if (swaps_heads_) std::swap(strides[1], strides[2]);

    if (g.is_regular && g.keys > 0 && g.depth > 0) {
      settings.Report(g.queries <= kFewQueries ? "attention_rows" : "attention_tiles");
      return RunInTiles(op, g, views, inputs, out, strides);
    }
    settings.Report("attention_whole");
    for (size_t i = 0; i < views.size(); ++i) {
      if (views[i].base == nullptr) continue;
      views[i].MakeDense(op);
      inputs[i].bytes = const_cast<float*>(views[i].data());  // Only read.
    }
    Tensor result{DataType::kFloat32, g.out, op.Scratch<float>(shape.size()).data()};
    ops::AttendStepByStep(op, g, inputs, result);
    CopyStrided(op, View(result), out, strides);
  }

 private:
  static Operand OperandOf(runtime::KernelContext& op, const ops::AttentionGeometry& g, int step,
                           View view, const Tensor& tensor) {
    Operand operand{g.steps[step], g.fills[step]};
    view.BroadcastTo(op, g.scores[step + 1]);
    Loops keys;
    const auto split = [&] {
      operand.items = view.loops;
      return operand.items.SplitOff(g.keys, keys) &&
             operand.items.SplitOff(g.queries, operand.queries);
    };
    const bool is_condition = tensor.dtype == DataType::kBool;
    if (is_condition && split()) {
      operand.bools = tensor.data<bool>();
    } else {
      if (is_condition) view.base = ops::ElementsAs<float>(op, tensor);
      if (!split()) view.MakeDense(op);
      split();
      operand.floats = view.data();
    }
    int64_t* offsets = op.Scratch<int64_t>(g.keys).data();
    keys.Offsets(0, g.keys, offsets);
    operand.keys = offsets;
    const auto [low, high] = std::minmax_element(offsets, offsets + g.keys);
    if (*high - *low < kBlockKeys) operand.narrow_range = {*low, *high};
    return operand;
  }

  static void RunInTiles(runtime::KernelContext& op, const ops::AttentionGeometry& g,
                         std::span<View> views, std::span<const Tensor> inputs, float* out,
                         const Shape& strides) {
    Operand* operands = op.Scratch<Operand>(g.step_count).data();
    size_t operand_count = 0;
    for (int i = 0; i < g.step_count; ++i) {
      if (g.steps[i] == ScoreStep::kReshape) continue;
      std::construct_at(&operands[operand_count++],
                        OperandOf(op, g, i, views[3 + i], inputs[3 + i]));
    }
    if (g.keys_transposed) SwapLastAxes(op, views[1]);
    for (int i = 0; i < 3; ++i)
      views[i].BroadcastTo(op, WithMatrix(i < 2 ? g.scores[0] : g.out, views[i].shape));
    const int rows_axis = g.out.rank() - 2;
    Problem problem{
        g,  {op, views[0]},    {op, views[1]}, {op, views[2]}, {operands, operand_count}, out,
        {}, strides[rows_axis]};
    for (int axis = 0; axis < rows_axis; ++axis)
      problem.out_items.Append({g.out[axis], strides[axis]});

    const int64_t memory_size = Worker(problem, nullptr).memory_size();
    const auto memory = op.ThreadScratch<float>(memory_size);
    const int64_t items = g.out.Product(0, rows_axis);
    // Fetching a key costs as much as using it a few times.
    const double work = 2.0 * static_cast<double>(items) * static_cast<double>(g.queries + 4) *
                        static_cast<double>(g.keys * g.depth);
    const int64_t wanted = TaskCount(op.pool(), static_cast<int64_t>(std::min(work, 1e12)));
    const int64_t parts =
        g.queries <= kFewQueries
            ? 1
            : std::min(CeilDiv(wanted, items), CeilDiv(g.queries, 3 * VectorLanes()));
    const int64_t total = items * parts;
    const int64_t tasks = std::min(total, wanted);
    op.pool().For(tasks, [&](int64_t task, int thread) {
      Worker worker(problem, memory[thread]);
      for (int64_t i = total * task / tasks; i < total * (task + 1) / tasks; ++i) {
        worker.Attend(i / parts, ShareOfColumns(g.queries, i % parts, parts));
      }
    });
  }

  ir::Node node_;
  std::vector<Source> sources_;
  bool swaps_heads_;
};

}  // namespace

OperatorPtr MakeAttention(ir::Node node, std::vector<Source> sources, bool swaps_heads) {
  return std::make_shared<Attention>(std::move(node), std::move(sources), swaps_heads);
}

}  // namespace oarlock::simd
