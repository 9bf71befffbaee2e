// Operators that take an image out of the channels-last layout, or permute a tensor.
#include "lite/delegates/simd/layers/layer.h"
#include "lite/delegates/simd/layers/tensor_operators.h"
#include "lite/ops/common/arguments.h"
#include "lite/ops/common/elements.h"

namespace oarlock::simd {
namespace {

class Permute : public Operator {
 public:
  explicit Permute(const Shape& permutation) : permutation_(permutation) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const Tensor& x = op.Input("X");
    ops::RequireRank(x, permutation_.rank(), "the input");
    const Shape in_strides = x.shape.Strides();
    Shape shape;
    Shape strides;
    for (const int64_t axis : permutation_) {
      shape.push_back(x.shape[axis]);
      strides.push_back(in_strides[axis]);
    }
    ops::StridedWalk walk(shape, {strides});
    const Shape& merged = walk.shape();
    const int last = merged.rank() - 1;
    if (last == 0 || shape.size() == 0) {
      op.OutputView("Out", x, shape);
      if (op.computing()) settings.Report("transposed_view");
      return;
    }
    const float* in = x.data<float>();
    float* out = op.Output("Out", x.dtype, shape).data<float>();
    if (!op.computing()) return;
    settings.Report("transpose");

    // The work is done on planes of the output's last axis and one other: the one that is
    // contiguous in the input or, if the last is, the one before it.
    const Shape& from = walk.strides(0);
    const Shape to = merged.Strides();
    const int other =
        from[last] == 1 ? last - 1 : static_cast<int>(std::ranges::find(from, 1) - from.begin());
    const int64_t lines = shape.size() / merged[last];
    ForRanges(op, lines, 16 * merged[last], [&](int64_t line, int64_t count) {
      for (const int64_t end = line + count; line < end;) {
        const int64_t first = line % merged[other];
        const float* source = in + first * from[other];
        float* target = out + first * to[other];
        for (int64_t axis = last - 1, rest = line / merged[other]; axis >= 0; --axis) {
          if (axis == other) continue;
          source += rest % merged[axis] * from[axis];
          target += rest % merged[axis] * to[axis];
          rest /= merged[axis];
        }
        const int64_t taken = std::min(merged[other] - first, end - line);
        if (from[last] == 1) {
          CopyRuns(source, nullptr, from[other], target, to[other], taken, merged[last]);
        } else {
          Transpose(source, from[last], target, to[other], merged[last], taken);
        }
        line += taken;
      }
    });
  }

 private:
  Shape permutation_;
};

class ShapeView : public Operator {
 public:
  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const Tensor& x = op.Input("X");
    op.OutputView("Out", x, ChannelsFirst(x.shape));
    if (op.computing()) settings.Report("shape_view");
  }
};

// An image of one channel has the same order of elements in either layout.
class Indices : public Operator {
 public:
  void Run(runtime::KernelContext& op, const Settings& /*settings*/) const override {
    const Tensor& x = op.Input("X");
    Shape shape = ChannelsFirst(x.shape);
    if (!op.Attr<bool>("keepdims", false)) shape.Erase(1);
    Tensor& out = op.Output("Out", ops::IndexTypeAttr(op, "dtype"), shape);
    if (!op.computing()) return;
    ops::ConvertElements(DataType::kInt32, x.bytes, out.dtype, out.bytes, out.size());
  }
};

}  // namespace

OperatorPtr MakeTranspose(const Shape& permutation) {
  return std::make_shared<Permute>(permutation);
}
OperatorPtr MakeIndices() { return std::make_shared<Indices>(); }
OperatorPtr MakeShapeView() { return std::make_shared<ShapeView>(); }

}  // namespace oarlock::simd
