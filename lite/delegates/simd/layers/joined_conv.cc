// A 1x1 convolution of joined images, as a sum of one product for each. Nothing is concatenated,
// and an image that is enlarged is multiplied first, while it is small. That gives the same
// numbers, since a resize mixes pixels with weights whose sum is 1.
#include <array>

#include "lite/delegates/simd/kernels/rows.h"
#include "lite/delegates/simd/layers/joined_input.h"
#include "lite/delegates/simd/layers/matrix_product.h"
#include "lite/delegates/simd/layers/operator.h"

namespace oarlock::simd {
namespace {

// Enlarging a pixel of the result costs about as much as multiplying this many channels.
constexpr int64_t kLeastChannelsToMultiplyFirst = 24;

class JoinedConv : public Layer {
 public:
  JoinedConv(std::vector<ConcatInput> images, const ops::ConvAttrs& attrs, ConstantPtr filter,
             const Constant* bias)
      : images_(std::move(images)),
        attrs_(attrs),
        filter_(std::move(filter)),
        columns_(filter_->shape()[0]),
        depth_(filter_->shape()[1]),
        bias_(PaddedParts(bias, 1, columns_)) {}

  std::string_view name() const override { return "joined_conv1x1"; }
  int64_t weight_count() const override { return filter_->shape().size(); }
  double growth() const override { return static_cast<double>(columns_) / depth_; }

  Schedule ScheduleFor(runtime::KernelContext& op, const CacheBudgets& budgets,
                       const Shape& /*input*/) const override {
    Shape joined;
    const std::span<JoinedInput> inputs = ReadJoinedInputs(op, images_, joined);
    Schedule schedule{ops::ConvGeometry(attrs_, joined, filter_->shape())};
    if (!op.computing() || joined.size() == 0) return schedule;
    const ops::WindowGeometry& g = schedule.geometry;
    ops::CheckTensorSize(DataType::kFloat32, joined, op.limits());
    schedule.weights = packed_.Get(op, Padded(columns_) * depth_, [&](float* packed) {
      PackFilters(op.pool(), *filter_, 1, packed);
    });

    Part* parts = op.Scratch<Part>(std::ssize(inputs)).data();
    schedule.table = parts;
    bool enlarges = false;
    for (int64_t first_depth = 0; const JoinedInput& input : inputs) {
      Part& part = *std::construct_at(parts++, Part{input, first_depth});
      first_depth += input.channels();
      if (!input.is_resized() || input.channels() == 0) continue;
      if (input.channels() >= kLeastChannelsToMultiplyFirst &&
          2 * input.stored.Product(1, 3) <= g.out_plane()) {
        MultiplyFirst(op, budgets, schedule.weights, enlarges ? nullptr : bias_.data(), part);
        enlarges = true;
        schedule.scratch =
            std::max(schedule.scratch, schedule.out_row_size() + kCacheLine + part.input.scratch());
      } else {
        ResizeFirst(op, g, part.input);
      }
    }
    schedule.variant = enlarges ? "multiplied_first" : "summed_parts";
    schedule.can_leave_gaps = !enlarges;
    if (!enlarges) schedule.split = ChannelSplit::kPanels;
    schedule.cost = 0;
    for (const Part& part : std::span(static_cast<const Part*>(schedule.table), inputs.size())) {
      schedule.cost += part.is_product ? kLeastChannelsToMultiplyFirst : part.input.channels();
    }
    // The result stays in L2 while the parts are added to it, unless the weights are the larger.
    const int64_t pixels =
        std::clamp(budgets.product_pixels() / columns_,
                   depth_ > 1024 ? kMostProductRows : 4 * kGemmRowStep, kMostProductRows);
    schedule.band = CeilDiv(g.h.out, CeilDiv(g.h.out, std::max<int64_t>(pixels / g.w.out, 1)));
    schedule.product_rows = budgets.product_left();
    return schedule;
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    const ops::WindowGeometry& g = schedule.geometry;
    const std::span parts(static_cast<const Part*>(schedule.table), images_.size());
    bool started = false;
    const Part* last = nullptr;
    for (const Part& part : parts) {
      if (part.is_product) AddEnlarged(schedule, part.input, band, std::exchange(started, true));
      if (!part.is_product && part.input.channels() > 0) last = &part;
    }
    const int64_t pixels = band.rows.size() * g.w.out;
    if (last == nullptr) return ApplyPostOpsInPlace(band.sink, pixels * columns_);
    const int64_t first = (band.image * g.h.out + band.rows.begin) * g.w.out;
    for (const Part& part : parts) {
      const int64_t channels = part.input.channels();
      if (part.is_product || channels == 0) continue;
      const MatrixProduct product{.left = part.input.data + first * channels,
                                  .rows = pixels,
                                  .depth = channels,
                                  .columns = columns_,
                                  .packed = schedule.weights,
                                  .bias = bias_.data(),
                                  .sink = &part == last ? band.sink : Sink{band.sink.out},
                                  .out_gap = schedule.out_gap,
                                  .packed_depth = depth_,
                                  .first_depth = part.first_depth,
                                  .accumulates = std::exchange(started, true),
                                  .most_left = schedule.product_rows,
                                  .usual_rows = schedule.band * g.w.out,
                                  .next_left = NextLeft(parts, part, first, pixels, g)};
      product.Run(0, pixels, ShareOfColumns(columns_, band.part, band.parts));
    }
  }

 private:
  struct Part {
    JoinedInput input;
    int64_t first_depth;
    bool is_product = false;  // `input` has been multiplied, and has the result's channels.
  };

  // The rows that the product after that of `part` reads, in this band or else in the next.
  static PrefetchRange NextLeft(std::span<const Part> parts, const Part& part, int64_t first,
                                int64_t pixels, const ops::WindowGeometry& g) {
    const Part* next = &part;
    do {
      if (++next == parts.data() + parts.size())
        std::tie(next, first) = std::pair(parts.data(), first + pixels);
    } while (next->is_product);
    const int64_t channels = next->input.channels();
    return RangeOf(next->input.data + first * channels,
                   std::min(pixels, g.batch * g.out_plane() - first) * channels);
  }

  void MultiplyFirst(runtime::KernelContext& op, const CacheBudgets& budgets, const float* packed,
                     const float* bias, Part& part) const {
    JoinedInput& input = part.input;
    const int64_t pixels = input.stored.Product(0, 3);
    float* out = op.Scratch<float>(CheckedMul(pixels, columns_)).data();
    MatrixProduct{.left = input.data,
                  .rows = pixels,
                  .depth = input.channels(),
                  .columns = columns_,
                  .packed = packed,
                  .bias = bias,
                  .sink = {out},
                  .packed_depth = depth_,
                  .first_depth = part.first_depth,
                  .most_left = budgets.product_left()}
        .RunOnPool(op);
    input.data = out;
    input.stored[3] = columns_;
    part.is_product = true;
  }

  static void ResizeFirst(runtime::KernelContext& op, const ops::WindowGeometry& g,
                          JoinedInput& input) {
    const int64_t rows = g.batch * g.h.out;
    const int64_t row_size = g.w.out * input.channels();
    float* out = op.Scratch<float>(rows * row_size).data();
    const auto scratch = op.ThreadScratch<float>(input.scratch() + kCacheLine);
    const int64_t tasks = std::min(rows, TaskCount(op.pool(), 8 * rows * row_size));
    op.pool().For(tasks, [&](int64_t task, int thread) {
      for (int64_t row = rows * task / tasks; row < rows * (task + 1) / tasks; ++row) {
        input.WriteRow(row / g.h.out, row % g.h.out, out + row * row_size, input.channels(),
                       scratch[thread]);
      }
    });
    input = {out, {g.batch, g.h.out, g.w.out, input.channels()}, g.w.out};
  }

  void AddEnlarged(const Schedule& schedule, const JoinedInput& input, const Band& band,
                   bool adds) const {
    const int64_t size = schedule.out_row_size();
    for (int64_t i = 0; i < band.rows.size(); ++i) {
      float* out = band.sink.out + i * size;
      input.WriteRow(band.image, band.rows.begin + i, adds ? band.scratch : out, columns_,
                     band.scratch + size + kCacheLine);
      if (adds) BinaryRows(BinaryKind::kAdd, {out, 0, true}, {band.scratch, 0, true}, out, 1, size);
    }
  }

  std::vector<ConcatInput> images_;
  ops::ConvAttrs attrs_;
  ConstantPtr filter_;
  int64_t columns_;
  int64_t depth_;
  std::vector<float> bias_;
  Packed packed_;
};

}  // namespace

LayerPtr MakeJoinedConv(std::vector<ConcatInput> images, const ops::ConvAttrs& attrs,
                        ConstantPtr filter, const Constant* bias) {
  return std::make_shared<JoinedConv>(std::move(images), attrs, std::move(filter), bias);
}

}  // namespace oarlock::simd
