#include "lite/delegates/simd/kernels/depthwise.h"
#include "lite/delegates/simd/layers/image_layers.h"
#include "lite/delegates/simd/layers/packing.h"

namespace oarlock::simd {
namespace {

class DepthwiseConv : public Layer {
 public:
  DepthwiseConv(const ops::ConvAttrs& attrs, ConstantPtr filter, const Constant* bias)
      : attrs_(attrs),
        filter_(std::move(filter)),
        bias_(PaddedParts(bias, 1, filter_->shape()[0])) {}

  std::string_view name() const override { return "depthwise"; }
  int64_t weight_count() const override { return filter_->shape().size(); }

  double growth() const override { return 1.0 / attrs_.strides.size(); }

  bool WantsGaps() const override { return filter_->shape()[0] % 64 == 0; }

  Schedule ScheduleFor(runtime::KernelContext& op, const CacheBudgets& budgets,
                       const Shape& input) const override {
    Schedule schedule{Geometry(input)};
    const ops::WindowGeometry& g = schedule.geometry;
    schedule.variant =
        HasUnrolledLoop(g.w.kernel, g.w.stride, g.w.dilation) ? "unrolled" : "any_window";
    schedule.cost = 2 * g.taps();
    schedule.has_stripes = true;
    schedule.split = ChannelSplit::kChannelwise;
    schedule.cached_rows = budgets.product_left() / std::max<int64_t>(schedule.in_row_size(), 1);
    if (op.computing()) {
      schedule.weights = packed_.Get(op, std::ssize(bias_) * (1 + g.taps()),
                                     [&](float* packed) { PackByVector(*filter_, bias_, packed); });
      schedule.is_reusable = true;
    }
    return schedule;
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    const ops::WindowGeometry& g = schedule.geometry;
    const Columns share = ShareOfColumns(g.out_channels, band.part, band.parts);
    if (share.first == share.last) return;
    std::array<const float*, kTallestDepthwiseWindow> rows;
    size_t count = 0;
    int64_t first_tap = 0;
    for (int64_t tap = 0; tap < g.h.kernel; ++tap) {
      const int64_t y = g.h.Source(band.rows.begin, tap);
      if (y < 0) {
        ++first_tap;
      } else if (y < g.h.in) {
        rows[count++] = band.in.Row(y) + share.first;
      }
    }
    RunDepthwiseRow({.rows = std::span(rows).first(count),
                     .first_tap_row = first_tap,
                     .in_width = g.w.in,
                     .first_column = band.columns.begin,
                     .end_column = band.columns.end,
                     .channels = share.last - share.first,
                     .in_pixel_stride = g.in_channels + schedule.in_gap,
                     .out_pixel_stride = g.out_channels,
                     .weights = schedule.weights + share.first * (1 + g.taps()),
                     .kernel_height = g.h.kernel,
                     .kernel_width = g.w.kernel,
                     .stride = g.w.stride,
                     .dilation = g.w.dilation,
                     .pad = g.w.pad_begin,
                     .sink = band.sink.At(share.first),
                     .distant_rows = band.parts == 1 ? DistantRows(schedule, band.in) : 0});
  }

 private:
  static int64_t DistantRows(const Schedule& schedule, const Image& in) {
    const ops::WindowAxis& h = schedule.geometry.h;
    if (h.kernel > schedule.cached_rows) return h.kernel;
    return in.slots > schedule.cached_rows ? h.stride : 0;
  }

  virtual ops::WindowGeometry Geometry(const Shape& input) const {
    return ops::ConvGeometry(attrs_, input, filter_->shape());
  }

  ops::ConvAttrs attrs_;
  ConstantPtr filter_;
  std::vector<float> bias_;
  Packed packed_;
};

// A depthwise convolution with one tap. Unlike a convolution, it takes an image with no pixels.
class ChannelAffine : public DepthwiseConv {
 public:
  using DepthwiseConv::DepthwiseConv;

 private:
  ops::WindowGeometry Geometry(const Shape& input) const override {
    ops::Require(input[1] == weight_count(), "the input {} must have {} channels", input,
                 weight_count());
    return ScheduleRowForRow(input).geometry;
  }
};

}  // namespace

LayerPtr MakeChannelAffine(const std::vector<float>& factors, const std::vector<float>& offsets) {
  const int64_t channels = std::ssize(factors);
  return std::make_shared<ChannelAffine>(ops::ConvAttrs(ir::DictionaryAttribute{}),
                                         Constant::Of({channels, 1, 1, 1}, factors),
                                         Constant::Of({channels}, offsets).get());
}

LayerPtr MakeDepthwiseConv(const ops::ConvAttrs& attrs, ConstantPtr filter, const Constant* bias) {
  return std::make_shared<DepthwiseConv>(attrs, std::move(filter), bias);
}

}  // namespace oarlock::simd
