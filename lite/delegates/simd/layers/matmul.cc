#include "lite/ops/math/matmul.h"

#include <array>

#include "lite/delegates/simd/kernels/pixels.h"
#include "lite/delegates/simd/layers/matrix_product.h"
#include "lite/delegates/simd/layers/tensor_operators.h"

namespace oarlock::simd {
namespace {

class Matmul : public Operator {
 public:
  Matmul(ir::Node node, ConstantPtr weights, const Constant* bias, PostOpList post_ops)
      : node_(std::move(node)), weights_(std::move(weights)), post_ops_(std::move(post_ops)) {
    if (bias != nullptr) bias_ = PaddedParts(bias, 1, bias->shape().size());
  }

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const Tensor& x = op.Input("X");
    const Tensor* y = weights_ == nullptr ? &op.Input("Y") : nullptr;
    const float* left = x.data<float>();
    const float* right = y != nullptr ? y->data<float>() : nullptr;
    const ops::MatmulGeometry g = op.Keep([&] {
      return ops::ParseMatmul(node_, x.shape, y != nullptr ? y->shape : weights_->shape());
    });
    Tensor& out = op.Output("Out", x.dtype, g.out);
    if (!op.computing() || out.size() == 0) return;
    const Sink sink{out.data<float>(), nullptr, post_ops_.Whole()};
    post_ops_.Report(settings);
    if (!bias_.empty()) settings.Report("bias");
    if (g.k == 0) {
      settings.Report("no_terms");
      std::ranges::fill(out.values<float>(), 0);
      return ApplyPostOpsInPlace(sink, out.size());
    }

    if (g.transpose_x) {
      float* transposed = op.Scratch<float>(x.size()).data();
      for (int64_t at = 0; at < x.size(); at += g.m * g.k)
        Transpose(left + at, g.m, transposed + at, g.k, g.k, g.m);
      left = transposed;
    }
    const int64_t packed_size = g.k * Padded(g.n);
    const auto pack = g.transpose_y ? PackTransposed : PackMatrix;
    MatrixProduct product{left, g.m, g.k, g.n, nullptr, bias_.empty() ? nullptr : bias_.data(),
                          sink};
    if (g.y_batch.size() == 1) {
      settings.Report(y != nullptr ? "packed_in_run" : "packed_once");
      if (y != nullptr) {
        float* packed = op.Scratch<float>(packed_size).data();
        pack(right, g.k, g.n, packed);
        product.packed = packed;
      } else {
        product.packed = packed_.Get(op, packed_size, [&](float* packed) {
          pack(ReadFloats(*weights_).data<float>(), g.k, g.n, packed);
        });
      }
      product.rows *= g.batch.size();
      return product.RunOnPool(op);
    }

    settings.Report("batched");
    const Shape x_strides = ops::BroadcastStrides(g.x_batch, g.batch);
    const Shape y_strides = ops::BroadcastStrides(g.y_batch, g.batch);
    float* memory = op.Scratch<float>(CheckedMul(packed_size, op.pool().size())).data();
    const int64_t count = g.batch.size();
    const int64_t tasks = std::min(count, TaskCount(op, out.size() * std::min<int64_t>(g.k, 4096)));
    op.pool().For(tasks, [&](int64_t task, int thread) {
      for (int64_t index = count * task / tasks; index < count * (task + 1) / tasks; ++index) {
        MatrixProduct one = product;
        const float* matrix = right;
        for (int64_t axis = g.batch.rank() - 1, rest = index; axis >= 0; rest /= g.batch[axis--]) {
          one.left += rest % g.batch[axis] * x_strides[axis] * g.m * g.k;
          matrix += rest % g.batch[axis] * y_strides[axis] * g.k * g.n;
        }
        pack(matrix, g.k, g.n, memory + thread * packed_size);
        one.packed = memory + thread * packed_size;
        one.sink = sink.At(index * g.m * g.n);
        one.Run();
      }
    });
  }

 private:
  ir::Node node_;
  ConstantPtr weights_;
  std::vector<float> bias_;
  PostOpList post_ops_;
  Packed packed_;
};

}  // namespace

OperatorPtr MakeMatmul(ir::Node node, ConstantPtr weights, const Constant* bias,
                       PostOpList post_ops) {
  return std::make_shared<Matmul>(std::move(node), std::move(weights), bias, std::move(post_ops));
}

}  // namespace oarlock::simd
