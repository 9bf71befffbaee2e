// Operators that map elements, or rows, by themselves.
#include "lite/delegates/simd/layers/layer.h"
#include "lite/delegates/simd/layers/tensor_operators.h"
#include "lite/ops/common/layout.h"

namespace oarlock::simd {
namespace {

class Map : public Operator {
 public:
  explicit Map(PostOpList post_ops) : post_ops_(std::move(post_ops)) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const Tensor& x = op.Input("X");
    const float* in = x.data<float>();
    float* out = op.Output("Out", x.dtype, x.shape).data<float>();
    if (!op.computing()) return;
    settings.Report("map");
    post_ops_.Report(settings);
    const int64_t chunk = settings.budgets.elementwise_chunk();
    ForRanges(op, x.size(), 16, [&](int64_t first, int64_t count) {
      for (const int64_t end = first + count; first < end; first += chunk) {
        ApplyPostOps(post_ops_.all(), in + first, nullptr, out + first,
                     std::min(chunk, end - first));
      }
    });
  }

 private:
  PostOpList post_ops_;
};

// The Error shows the shapes channels first, as the model has them.
void RequireImagesBroadcast(const Shape& x, const Shape& y) {
  ops::BroadcastShapes(ChannelsFirst(x), ChannelsFirst(y));
}

class Binary : public Operator {
 public:
  Binary(BinaryKind kind, int64_t axis, bool channels_last, PostOpList post_ops)
      : kind_(kind), axis_(axis), channels_last_(channels_last), post_ops_(std::move(post_ops)) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const Tensor& x = op.Input("X");
    const Tensor& y = op.Input("Y");
    const float* left = x.data<float>();
    const float* right = y.data<float>();
    const ops::Broadcast shapes = op.Keep([&] {
      if (channels_last_) RequireImagesBroadcast(x.shape, y.shape);
      return ops::BroadcastShapes(x.shape, y.shape, axis_);
    });
    ops::Require(kind_ != BinaryKind::kPrelu || shapes.out == x.shape, "Alpha does not fit");
    float* out = op.Output("Out", x.dtype, shapes.out).data<float>();
    if (!op.computing()) return;
    settings.Report("binary");
    post_ops_.Report(settings);
    RunBinary(op, settings.budgets, kind_, shapes, left, right, {out, nullptr, post_ops_.Whole()});
  }

 private:
  BinaryKind kind_;
  int64_t axis_;
  bool channels_last_;
  PostOpList post_ops_;
};

class Softmax : public Operator {
 public:
  explicit Softmax(int64_t axis) : axis_(axis) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const Tensor& x = op.Input("X");
    const ops::AroundAxis around(x.shape, axis_);
    const float* in = x.data<float>();
    float* out = op.Output("Out", x.dtype, x.shape).data<float>();
    if (!op.computing() || x.size() == 0) return;
    const int64_t length = around.length;
    const int64_t inner = around.inner;
    settings.Report(inner == 1 ? "softmax_rows" : "softmax_transposed");
    const int64_t size = length * inner;
    float* transposed = inner > 1 ? op.Scratch<float>(x.size()).data() : nullptr;
    ForRanges(op, around.outer, 32 * size, [&](int64_t first, int64_t count) {
      if (inner == 1) return SoftmaxRows(in + first * size, out + first * size, count, length);
      for (int64_t at = first * size; count > 0; --count, at += size) {
        Transpose(in + at, inner, transposed + at, length, length, inner);
        SoftmaxRows(transposed + at, transposed + at, inner, length);
        Transpose(transposed + at, length, out + at, inner, inner, length);
      }
    });
  }

 private:
  int64_t axis_;
};

class LayerNorm : public Operator {
 public:
  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const Tensor& x = op.Input("X");
    const int axis = ops::NormalizeAxis(op.Attr<int64_t>("begin_norm_axis", 1), x.rank());
    const int64_t length = x.shape.Product(axis, x.rank());
    const auto* scale = ops::DataOrNull<float>(ops::OptionalSizedInput(op, "Scale", length));
    const auto* bias = ops::DataOrNull<float>(ops::OptionalSizedInput(op, "Bias", length));
    const float* in = x.data<float>();
    const auto epsilon = op.Attr<float>("epsilon", 1e-5F);
    float* out = op.Output("Y", x.dtype, x.shape).data<float>();
    if (!op.computing() || x.size() == 0) return;
    settings.Report("layer_norm");
    ForRanges(op, x.size() / length, 16 * length, [&](int64_t first, int64_t count) {
      LayerNormRows(in + first * length, scale, bias, epsilon, out + first * length, count, length);
    });
  }
};

}  // namespace

void RunBinary(runtime::KernelContext& op, const CacheBudgets& budgets, BinaryKind kind,
               const ops::Broadcast& shapes, const float* x, const float* y, const Sink& sink) {
  if (shapes.out.size() == 0) return;
  const ops::StridedWalk walk(shapes.out, {ops::BroadcastStrides(shapes.x, shapes.out),
                                           ops::BroadcastStrides(shapes.y, shapes.out)});
  const Shape& shape = walk.shape();
  const int last = shape.rank() - 1;
  const int64_t length = shape[last];
  ForRanges(op, shapes.out.size(), 16, [&](int64_t at, int64_t count) {
    // Each turn takes part of a long row, or several short ones that lie evenly.
    for (const int64_t end = at + count; at < end;) {
      std::array<BinaryOperand, 2> operands{{{x, 0, walk.step(0) != 0}, {y, 0, walk.step(1) != 0}}};
      Shape index = shape;
      for (int64_t axis = last, rest = at; axis >= 0; rest /= shape[axis--]) {
        index[axis] = rest % shape[axis];
        for (int i = 0; i < 2; ++i) operands[i].data += index[axis] * walk.strides(i)[axis];
      }
      const int64_t room = std::min(end - at, budgets.elementwise_chunk());
      const int64_t taken = std::min(length - index[last], room);
      int64_t rows = 1;
      if (taken == length && last > 0) {
        rows = std::min(room / length, shape[last - 1] - index[last - 1]);
        for (int i = 0; i < 2; ++i) operands[i].row_stride = walk.strides(i)[last - 1];
      }
      BinaryRows(kind, operands[0], operands[1], sink.out + at, rows, taken);
      ApplyPostOpsInPlace(sink.At(at), rows * taken);
      at += rows * taken;
    }
  });
}

OperatorPtr MakeMap(PostOpList post_ops) { return std::make_shared<Map>(std::move(post_ops)); }

OperatorPtr MakeBinary(BinaryKind kind, int64_t axis, bool channels_last, PostOpList post_ops) {
  return std::make_shared<Binary>(kind, axis, channels_last, std::move(post_ops));
}

OperatorPtr MakeSoftmax(int64_t axis) { return std::make_shared<Softmax>(axis); }
OperatorPtr MakeLayerNorm() { return std::make_shared<LayerNorm>(); }

}  // namespace oarlock::simd
