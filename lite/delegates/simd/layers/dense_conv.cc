// Convolution as a matrix product whose rows are the windows, read where they lie.
#include "lite/delegates/simd/layers/image_layers.h"
#include "lite/delegates/simd/layers/packing.h"
#include "lite/delegates/simd/layers/window_rows.h"
#include "lite/delegates/simd/layers/winograd_conv.h"

namespace oarlock::simd {
namespace {

class DenseConv : public Layer {
 public:
  DenseConv(const ops::ConvAttrs& attrs, ConstantPtr filter, const Constant* bias)
      : attrs_(attrs),
        filter_(std::move(filter)),
        columns_(filter_->shape()[0] / attrs.groups),
        padded_columns_(Padded(columns_)),
        depth_(filter_->shape().Product(1, 4)),
        bias_(PaddedParts(bias, attrs.groups, columns_)) {}

  std::string_view name() const override {
    return depth_ == filter_->shape()[1] ? "conv1x1" : "conv";
  }
  int64_t weight_count() const override { return filter_->shape().size(); }

  double growth() const override {
    return static_cast<double>(columns_) / filter_->shape()[1] / attrs_.strides.size();
  }
  bool IsLinearByPixel() const override { return IsPointwise(attrs_, filter_->shape()); }

  Schedule ScheduleFor(runtime::KernelContext& op, const CacheBudgets& budgets,
                       const Shape& input) const override {
    Schedule schedule{ops::ConvGeometry(attrs_, input, filter_->shape())};
    const ops::WindowGeometry& g = schedule.geometry;
    if (attrs_.groups == 1 && winograd_.TrySchedule(op, budgets, *filter_, schedule)) {
      return schedule;
    }
    schedule.variant = "direct";
    ScheduleWindows(budgets, g.in_channels, g.taps() * g.in_channels * g.out_channels, schedule);
    schedule.cost = depth_;
    schedule.is_paired = attrs_.groups == 1 &&
                         PaysToPair(columns_, depth_ / (g.h.kernel * RunsAcross(g)), VectorLanes());
    schedule.can_leave_gaps = true;
    schedule.has_stripes = true;
    if (columns_ > VectorLanes()) {
      schedule.split = attrs_.groups == 1 ? ChannelSplit::kPanels : ChannelSplit::kOwnWay;
    }
    const WindowRows rows(schedule, g.in_channels, /*converts=*/false);
    schedule.scratch = rows.scratch();
    schedule.repeated_cost = rows.copy_cost();
    if (!op.computing()) return schedule;

    schedule.weights =
        packed_.Get(op, attrs_.groups * padded_columns_ * depth_, [&](float* packed) {
          PackFilters(op.pool(), *filter_, attrs_.groups, packed);
          if (schedule.is_paired) PairLastPanel(depth_, columns_, packed);
        });
    schedule.table = rows.Runs(op, RunsAcross(g));
    schedule.is_reusable = g.h.kernel * RunsAcross(g) == 1;
    return schedule;
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    if (schedule.form > 0) return WinogradConv::Compute(schedule, bias_.data(), band);
    const ops::WindowGeometry& g = schedule.geometry;
    const WindowRows rows(schedule, g.in_channels, /*converts=*/false);
    rows.Fill(band, 0, [&](const float* from, int64_t pixels, float* to) {
      std::copy_n(from, pixels * g.in_channels, to);
    });
    rows.ForEachProduct(band, [&](int64_t first, std::span<const float*> windows) {
      Multiply(schedule, band, windows, band.sink.At(first * schedule.out_pixel_size()));
    });
  }

 private:
  // A row of a window is one run if its pixels are neighbours and all their channels count.
  int64_t RunsAcross(const ops::WindowGeometry& g) const {
    return attrs_.groups == 1 && g.w.dilation == 1 ? 1 : g.w.kernel;
  }

  void Multiply(const Schedule& schedule, const Band& band, std::span<const float*> windows,
                const Sink& sink) const {
    const ops::WindowGeometry& g = schedule.geometry;
    const int64_t run_count = g.h.kernel * RunsAcross(g);
    const Columns share = ShareOfColumns(columns_, band.part, band.parts);
    for (int64_t group = 0; group < attrs_.groups; ++group) {
      for (size_t i = 0; group > 0 && i < windows.size(); ++i) windows[i] += filter_->shape()[1];
      RunGemm(
          {.rows = windows,
           .runs = {static_cast<const int64_t*>(schedule.table), static_cast<size_t>(run_count)},
           .run_length = depth_ / run_count,
           .packed = schedule.weights + group * padded_columns_ * depth_,
           .bias = &bias_[group * padded_columns_],
           .columns = columns_,
           .first_column = share.first,
           .last_column = share.last,
           .sink = sink.At(group * columns_),
           .out_stride = g.out_channels + schedule.out_gap,
           .prefetch = band.prefetch,
           .is_paired = schedule.is_paired});
    }
  }

  ops::ConvAttrs attrs_;
  ConstantPtr filter_;
  int64_t columns_;  // Of one group.
  int64_t padded_columns_;
  int64_t depth_;
  std::vector<float> bias_;
  Packed packed_;
  WinogradConv winograd_;
};

// It gates the weights for each band, since those are fewer than the band's inputs.
class GatedConv : public DenseConv {
 public:
  GatedConv(ir::ValueId gate, float offset, const ops::ConvAttrs& attrs, ConstantPtr filter,
            const Constant* bias)
      : DenseConv(attrs, std::move(filter), bias), gate_(gate), offset_(offset) {}

  std::string_view name() const override { return "gated_conv1x1"; }
  bool IsLinearByPixel() const override { return false; }

  Schedule ScheduleFor(runtime::KernelContext& op, const CacheBudgets& budgets,
                       const Shape& input) const override {
    Schedule schedule = DenseConv::ScheduleFor(op, budgets, input);
    schedule.gate = GateFactors(op, gate_, offset_, input);
    schedule.scratch = Padded(schedule.geometry.out_channels) * input[1];
    schedule.is_reusable = false;
    return schedule;
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    const int64_t depth = schedule.geometry.in_channels;
    const int64_t columns = schedule.geometry.out_channels;
    const Columns share = ShareOfColumns(columns, band.part, band.parts);
    ForEachPanel(columns, [&](int64_t column, int64_t width, int64_t used) {
      if (column < share.first || column >= share.last) return;
      ScalePanel(schedule.weights + column * depth, depth, width,
                 schedule.is_paired && used < width, schedule.gate + band.image * depth,
                 band.scratch + column * depth);
    });
    Schedule gated = schedule;
    gated.weights = band.scratch;
    DenseConv::Compute(gated, band);
  }

 private:
  ir::ValueId gate_;
  float offset_;
};

}  // namespace

LayerPtr MakeGatedConv(ir::ValueId gate, float offset, const ops::ConvAttrs& attrs,
                       ConstantPtr filter, const Constant* bias) {
  return std::make_shared<GatedConv>(gate, offset, attrs, std::move(filter), bias);
}

LayerPtr MakeDenseConv(const ops::ConvAttrs& attrs, ConstantPtr filter, const Constant* bias) {
  return std::make_shared<DenseConv>(attrs, std::move(filter), bias);
}

}  // namespace oarlock::simd
