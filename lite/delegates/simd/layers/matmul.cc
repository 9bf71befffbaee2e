#include "lite/delegates/simd/layers/matmul.h"

#include "lite/delegates/simd/layers/formula.h"
#include "lite/delegates/simd/layers/matrix_product.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/math/matmul.h"

namespace oarlock::simd {
namespace {

// Up to so many rows, packing a computed right-hand matrix would cost more than it saves.
constexpr int64_t kFewRows = 2;

Shape Joined(Shape front, const Shape& back) {
  for (const int64_t dim : back) front.push_back(dim);
  return front;
}

// Gives a view the shape [batch..., rows, columns]. With `transposed` it holds them the other way.
void Arrange(runtime::KernelContext& op, View& view, const Shape& batch, int64_t rows,
             int64_t columns, bool transposed) {
  if (transposed) {
    view.Reshape({batch.size(), columns, rows});
    view.Permute(op, {0, 2, 1});
  }
  view.Reshape(Joined(batch, {rows, columns}));
}

// The products of one run, whose result and depth are not empty.
class Products {
 public:
  Products(runtime::KernelContext& op, const Settings& settings, const ops::MatmulGeometry& g,
           View x, const Sink& sink)
      : op_(op), settings_(settings), g_(g), x_(x), sink_(sink), items_(g.batch.size()) {
    Arrange(op, x_, g.x_batch, g.m, g.k, g.transpose_x);
  }

  void WithWeights(const Weights& weights, const LeftLevels* levels, const float* bias) {
    MatrixProduct product = Product();
    product.bias = bias;
    product.levels = levels;
    if (weights.narrow) {
      product.narrow = &weights.narrow->Get(op_);
      settings_.Report(NameOf(product.narrow->arithmetic));
    } else {
      settings_.Report("packed_once");
      product.packed = weights.packed.Get(op_, g_.k * Padded(g_.n), [&](float* packed) {
        PackWeights(op_.pool(), *weights.matrix, weights.transposed, packed);
      });
    }
    product.RunOnPool(op_);
  }

  void With(View y) {
    Arrange(op_, y, g_.y_batch, g_.k, g_.n, g_.transpose_y);
    const Matrices right(op_, y);
    View which(nullptr, g_.y_batch);  // Its offsets say which of those each item takes.
    which.BroadcastTo(op_, g_.batch);
    const int64_t distinct = g_.y_batch.size();
    if (g_.n == 1 || g_.m * items_ <= kFewRows * distinct) {
      Thin(right, which.loops);
    } else if (distinct < items_ || items_ < 2 * op_.pool().size()) {
      PackAll(right, which.loops, distinct);
    } else {
      PackInTurn(right);
    }
  }

 private:
  int64_t Tasks(int64_t most) const {
    // Fetching an element costs as much as using it a few times.
    return std::min(most, TaskCount(op_.pool(), items_ * (g_.m + 4) * (g_.n + 4) *
                                                    std::min<int64_t>(g_.k, 4096)));
  }

  // All the items' rows as those of one product.
  MatrixProduct Product() {
    Loops along;
    rows_ = x_.loops;
    if (!rows_.SplitOff(g_.k, along) || along.Step() != 1) x_.MakeDense(op_);
    x_.BroadcastTo(op_, Joined(g_.batch, {g_.m, g_.k}));
    rows_ = x_.loops;
    rows_.SplitOff(g_.k, along);
    if (!x_.IsDense()) settings_.Report("rows_in_place");
    return {.left = x_.data(),
            .rows = items_ * g_.m,
            .depth = g_.k,
            .columns = g_.n,
            .sink = sink_,
            .row_offsets = x_.IsDense() ? nullptr : &rows_,
            .most_left = settings_.budgets.product_left()};
  }

  // Multiplies a matrix by each vector of the other operand.
  void Thin(const Matrices& right, const Loops& which) {
    settings_.Report("unpacked");
    x_.BroadcastTo(op_, Joined(g_.batch, {g_.m, g_.k}));
    const Matrices left(op_, x_);
    const int64_t vectors = g_.n == 1 ? 1 : g_.m;
    const int64_t length = g_.m * g_.n / vectors;
    const int64_t parts = CeilDiv(Tasks(items_ * CeilDiv(length, 64)), items_);
    const int64_t total = items_ * parts;
    const int64_t tasks = Tasks(total);
    const auto memory = op_.ThreadScratch<float>(g_.k + kCacheLine);
    op_.pool().For(tasks, [&](int64_t task, int thread) {
      float* vector = memory[thread];
      for (int64_t i = total * task / tasks; i < total * (task + 1) / tasks; ++i) {
        const int64_t item = i / parts;
        Matrix matrix = right[which.OffsetOf(item)].Transposed();
        Matrix others = left[item];
        if (g_.n == 1) std::swap(matrix, others);
        const int64_t first = length * (i % parts) / parts;
        matrix.data += first * matrix.row_step;
        matrix.rows = length * (i % parts + 1) / parts - first;
        for (int64_t row = 0; row < vectors; ++row) {
          for (int64_t k = 0; k < g_.k; ++k)
            vector[k] = others.data[row * others.row_step + k * others.column_step];
          const Sink part = sink_.At((item * vectors + row) * length + first);
          MatrixTimesVector(matrix, vector, part.out);
          ApplyPostOpsInPlace(part, matrix.rows);
        }
      }
    });
  }

  // Packs each right-hand matrix once. Threads then share out the rows, within an item too.
  void PackAll(const Matrices& right, const Loops& which, int64_t distinct) {
    settings_.Report("packed_in_run");
    const int64_t size = g_.k * Padded(g_.n);
    float* packed = op_.Scratch<float>(CheckedMul(size, distinct)).data();
    const int64_t parts = CeilDiv(TaskCount(op_.pool(), 8 * size * distinct), distinct);
    ForRanges(op_, distinct * parts, 8 * size / parts, [&](int64_t first, int64_t count) {
      for (int64_t i = first; i < first + count; ++i) {
        PackMatrix(right[i / parts], ShareOfColumns(g_.n, i % parts, parts),
                   packed + i / parts * size);
      }
    });
    MatrixProduct product = Product();
    product.packed = packed;
    if (distinct == 1) return product.RunOnPool(op_);
    const int64_t tasks = Tasks(CeilDiv(product.rows, kGemmRowStep));
    op_.pool().For(tasks, [&](int64_t task, int /*thread*/) {
      MatrixProduct own = product;
      for (int64_t row = own.rows * task / tasks, end = own.rows * (task + 1) / tasks; row < end;) {
        const int64_t count = std::min(end, RoundUp(row + 1, g_.m)) - row;
        own.packed = packed + which.OffsetOf(row / g_.m) * size;
        own.Run(row, count, {0, g_.n});
        row += count;
      }
    });
  }

  // Each thread packs one matrix after another, and uses it while it is in the cache.
  void PackInTurn(const Matrices& right) {
    settings_.Report("batched");
    const MatrixProduct product = Product();
    const auto memory = op_.ThreadScratch<float>(CheckedMul(g_.k, Padded(g_.n)));
    const int64_t tasks = Tasks(items_);
    op_.pool().For(tasks, [&](int64_t task, int thread) {
      MatrixProduct own = product;
      own.packed = memory[thread];
      for (int64_t item = items_ * task / tasks; item < items_ * (task + 1) / tasks; ++item) {
        PackMatrix(right[item], {0, g_.n}, memory[thread]);
        own.Run(item * g_.m, g_.m, {0, g_.n});
      }
    });
  }

  runtime::KernelContext& op_;
  const Settings& settings_;
  const ops::MatmulGeometry& g_;
  View x_;
  Loops rows_;
  Sink sink_;
  int64_t items_;
};

void FillWithNoTerms(const Settings& settings, const Sink& sink, int64_t count) {
  settings.Report("no_terms");
  std::fill_n(sink.out, count, 0);
  ApplyPostOpsInPlace(sink, count);
}

class Matmul : public Operator {
 public:
  explicit Matmul(MatmulParts parts) : parts_(std::move(parts)) {
    if (parts_.bias != nullptr) bias_ = PaddedParts(parts_.bias, 1, parts_.bias->shape().size());
  }

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const View x = parts_.x.Read(op);
    const View y = parts_.y ? parts_.y->Read(op) : View(nullptr, parts_.weights->matrix->shape());
    const ops::MatmulGeometry g =
        op.Keep([&] { return ops::ParseMatmul(parts_.node, x.shape, y.shape); });
    const PostOpList& post_ops = parts_.post_ops;
    const Tensor* residual =
        post_ops.residual() != ir::kNoValue ? &op.tensor(post_ops.residual()) : nullptr;
    const Shape shape =
        residual != nullptr ? ops::BroadcastShapes(g.out, residual->shape).out : g.out;
    float* out = op.Output("Out", DataType::kFloat32, shape).data<float>();
    if (!op.computing() || shape.size() == 0) return;
    post_ops.Report(settings);
    if (!bias_.empty()) settings.Report("bias");
    if (residual == nullptr || (residual->size() == shape.size() && g.out.size() == shape.size())) {
      return Multiply(
          op, settings, g, x, y,
          {out, residual != nullptr ? residual->data<float>() : nullptr, post_ops.Whole()});
    }
    settings.Report("broadcast_residual");
    Tensor product{.shape = g.out, .bytes = op.Scratch<float>(g.out.size()).data()};
    Multiply(op, settings, g, x, y, {product.data<float>(), nullptr, post_ops.BeforeResidual()});
    AddBroadcast(op, settings, product, *residual, {out, nullptr, post_ops.AfterResidual()});
  }

 private:
  void Multiply(runtime::KernelContext& op, const Settings& settings, const ops::MatmulGeometry& g,
                const View& x, const View& y, const Sink& sink) const {
    if (g.k == 0) return FillWithNoTerms(settings, sink, g.out.size());
    Products products(op, settings, g, x, sink);
    parts_.y ? products.With(y)
             : products.WithWeights(*parts_.weights, parts_.levels ? &*parts_.levels : nullptr,
                                    bias_.empty() ? nullptr : bias_.data());
  }

  MatmulParts parts_;
  std::vector<float> bias_;
};

class Einsum : public Operator {
 public:
  explicit Einsum(EinsumParts parts) : parts_(std::move(parts)) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    View x = parts_.x.Read(op);
    View y = parts_.y.Read(op);
    const int batch_rank = parts_.batch_rank;
    const int x_split = x.shape.rank() - parts_.summed_rank;
    const int y_split = batch_rank + parts_.summed_rank;
    const ops::Broadcast batches =
        ops::BroadcastShapes(x.shape.Slice(0, batch_rank), y.shape.Slice(0, batch_rank));
    const Shape summed = ops::BroadcastShapes(x.shape.Slice(x_split, x.shape.rank()),
                                              y.shape.Slice(batch_rank, y_split))
                             .out;
    const Shape rows = x.shape.Slice(batch_rank, x_split);
    const Shape columns = y.shape.Slice(y_split, y.shape.rank());
    const ops::MatmulGeometry g{batches.x,   batches.y,      batches.out,
                                rows.size(), columns.size(), summed.size()};
    Tensor& out = op.Output("Out", DataType::kFloat32, Joined(Joined(g.batch, rows), columns));
    if (!op.computing() || out.size() == 0) return;
    settings.Report("einsum");
    const Sink sink{out.data<float>()};
    if (g.k == 0) return FillWithNoTerms(settings, sink, out.size());
    x.BroadcastTo(op, Joined(Joined(g.x_batch, rows), summed));
    y.BroadcastTo(op, Joined(Joined(g.y_batch, summed), columns));
    Products(op, settings, g, x, sink).With(y);
  }

 private:
  EinsumParts parts_;
};

}  // namespace

std::shared_ptr<const Weights> SharedWeights::Get(const ConstantPtr& matrix, bool transposed,
                                                  const std::optional<Arithmetic>& narrow) {
  const std::scoped_lock lock(mutex_);
  std::weak_ptr<const Weights>& known =
      known_[{matrix.get(), transposed, narrow ? std::optional(narrow->terms) : std::nullopt}];
  if (auto weights = known.lock()) return weights;
  const auto weights = std::make_shared<Weights>();
  weights->matrix = matrix;
  weights->transposed = transposed;
  if (narrow) weights->narrow.emplace(*narrow, matrix, transposed ? 0 : 1);
  known = weights;
  return weights;
}

OperatorPtr MakeMatmul(MatmulParts parts) { return std::make_shared<Matmul>(std::move(parts)); }
OperatorPtr MakeEinsum(EinsumParts parts) { return std::make_shared<Einsum>(std::move(parts)); }

}  // namespace oarlock::simd
