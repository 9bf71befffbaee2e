// Operators that bring rows or groups of channels to a common scale.
#include <cmath>
#include <numeric>

#include "lite/delegates/simd/kernels/reductions.h"
#include "lite/delegates/simd/kernels/rows.h"
#include "lite/delegates/simd/layers/layer.h"
#include "lite/delegates/simd/layers/packing.h"
#include "lite/delegates/simd/layers/tensor_operators.h"
#include "lite/ops/common/layout.h"

namespace oarlock::simd {
namespace {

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
  explicit LayerNorm(bool centres) : centres_(centres) {}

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
    settings.Report(centres_ ? "layer_norm" : "rms_norm");
    ForRanges(op, x.size() / length, 16 * length, [&](int64_t first, int64_t count) {
      LayerNormRows(in + first * length, scale, bias, epsilon, centres_, out + first * length,
                    count, length);
    });
  }

 private:
  bool centres_;
};

// Normalises one item of a batch, whose channels lie as planes or, in an image, side by side.
class GroupNormRun {
 public:
  GroupNormRun(runtime::KernelContext& op, bool is_image, int64_t channels, int64_t pixels,
               int64_t groups)
      : op_(op),
        is_image_(is_image),
        channels_(channels),
        pixels_(pixels),
        group_size_(channels / groups),
        pieces_(is_image ? std::min(pixels, std::max(TaskCount(op.pool(), 8 * pixels * channels),
                                                     pixels / kPiecePixels))
                         : 1),
        sums_(op.Scratch<float>(pieces_ * channels).data()),
        means_(op.Scratch<float>(channels).data()),
        factors_(op.Scratch<float>(channels).data()) {}

  void Run(const float* in, const float* scale, const float* bias, float epsilon,
           const Sink& sink) {
    Sum(in, /*squares=*/false);
    AverageGroups(means_);
    Sum(in, /*squares=*/true);
    AverageGroups(factors_);
    for (int64_t c = 0; c < channels_; ++c)
      factors_[c] = (scale != nullptr ? scale[c] : 1) / std::sqrt(factors_[c] + epsilon);

    // A chunk of pixels, or of one plane, goes through all the passes while it is in L1.
    constexpr int64_t kChunk = 2048;
    const int64_t step = is_image_ ? CeilDiv(kChunk, channels_) : kChunk;
    const int64_t chunks = CeilDiv(pixels_, step);
    ForRanges(op_, is_image_ ? chunks : chunks * channels_, 16 * kChunk,
              [&](int64_t first, int64_t count) {
                for (int64_t i = first; i < first + count; ++i) {
                  const int64_t channel = i / chunks;
                  const int64_t pixel = i % chunks * step;
                  const int64_t rows = is_image_ ? std::min(step, pixels_ - pixel) : 1;
                  const int64_t length = is_image_ ? channels_ : std::min(step, pixels_ - pixel);
                  const int64_t at = is_image_ ? pixel * channels_ : channel * pixels_ + pixel;
                  float* out = sink.out + at;
                  const auto apply = [&](BinaryKind kind, const float* from,
                                         const float* by_channel) {
                    BinaryRows(kind, {from, length, true}, {by_channel + channel, 0, is_image_},
                               out, rows, length);
                  };
                  apply(BinaryKind::kSub, in + at, means_);
                  apply(BinaryKind::kMul, out, factors_);
                  if (bias != nullptr) apply(BinaryKind::kAdd, out, bias);
                  ApplyPostOpsInPlace(sink.At(at), rows * length);
                }
              });
  }

 private:
  // The pieces' sums are added in float64, so this bounds the rounding error.
  static constexpr int64_t kPiecePixels = 4096;

  // For each piece and channel: of the elements, or of their squared distances from the mean.
  void Sum(const float* in, bool squares) const {
    if (!is_image_) {
      return ForRanges(op_, channels_, 8 * pixels_, [&](int64_t first, int64_t count) {
        if (!squares)
          return ReduceRows(Reduction::kSum, in + first * pixels_, count, pixels_, sums_ + first);
        for (int64_t c = first; c < first + count; ++c)
          sums_[c] = SquaresOfRow(in + c * pixels_, pixels_, means_[c]);
      });
    }
    op_.pool().For(pieces_, [&](int64_t piece, int /*thread*/) {
      const int64_t first = pixels_ * piece / pieces_;
      const int64_t count = pixels_ * (piece + 1) / pieces_ - first;
      float* out = sums_ + piece * channels_;
      squares ? SquaresOfColumns(in + first * channels_, count, channels_, means_, out)
              : ReduceColumns(Reduction::kSum, in + first * channels_, channels_, count, channels_,
                              out);
    });
  }

  // Gives each channel its group's mean of what was summed.
  void AverageGroups(float* out) const {
    for (int64_t first = 0; first < channels_; first += group_size_) {
      double total = 0;
      for (int64_t piece = 0; piece < pieces_; ++piece) {
        total = std::accumulate(sums_ + piece * channels_ + first,
                                sums_ + piece * channels_ + first + group_size_, total);
      }
      std::fill_n(out + first, group_size_,
                  static_cast<float>(total / static_cast<double>(group_size_ * pixels_)));
    }
  }

  runtime::KernelContext& op_;
  bool is_image_;
  int64_t channels_;
  int64_t pixels_;
  int64_t group_size_;
  int64_t pieces_;
  float* sums_;
  float* means_;
  float* factors_;
};

class GroupNorm : public Operator {
 public:
  GroupNorm(int64_t groups, bool on_images, PostOpList post_ops)
      : groups_(groups), on_images_(on_images), post_ops_(std::move(post_ops)) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const Tensor& x = op.Input("X");
    const int64_t channels = ops::LogicalShape(x.shape, on_images_)[1];
    const int64_t groups = groups_ > 0 ? groups_ : channels;
    ops::Require(groups > 0 && channels % groups == 0, "{} channels do not divide into {} groups",
                 channels, groups);
    const auto* scale = ops::DataOrNull<float>(ops::OptionalSizedInput(op, "Scale", channels));
    const auto* bias = ops::DataOrNull<float>(ops::OptionalSizedInput(op, "Bias", channels));
    Tensor& out = op.Output("Y", x.dtype, x.shape);
    if (!ops::MustFill(op, out)) return;
    settings.Report(on_images_ ? "group_norm_image" : "group_norm");
    post_ops_.Report(settings);
    const int64_t size = x.size() / x.shape[0];
    GroupNormRun run(op, on_images_, channels, size / channels, groups);
    for (int64_t at = 0; at < x.size(); at += size) {
      run.Run(x.data<float>() + at, scale, bias, op.Attr<float>("epsilon", 1e-5F),
              {out.data<float>() + at, nullptr, post_ops_.Whole()});
    }
  }

 private:
  int64_t groups_;
  bool on_images_;
  PostOpList post_ops_;
};

}  // namespace

OperatorPtr MakeSoftmax(int64_t axis) { return std::make_shared<Softmax>(axis); }
OperatorPtr MakeLayerNorm(bool centres) { return std::make_shared<LayerNorm>(centres); }

OperatorPtr MakeGroupNorm(int64_t groups, bool on_images, PostOpList post_ops) {
  return std::make_shared<GroupNorm>(groups, on_images, std::move(post_ops));
}

}  // namespace oarlock::simd
