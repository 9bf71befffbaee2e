// A network's first convolution, which reads the few planes of a picture where they lie.
#include "lite/delegates/simd/kernels/planar_conv.h"

#include "lite/delegates/simd/layers/image_layers.h"
#include "lite/delegates/simd/layers/packing.h"

namespace oarlock::simd {
namespace {

class PlanarConv : public Layer {
 public:
  PlanarConv(ir::ValueId planes, const ops::ConvAttrs& attrs, ConstantPtr filter,
             const Constant* bias)
      : planes_(planes),
        attrs_(attrs),
        filter_(std::move(filter)),
        channels_(filter_->shape()[0]),
        taps_(filter_->shape().Product(1, 4)),
        bias_(PaddedParts(bias, 1, channels_)) {}

  std::string_view name() const override { return "planar_conv"; }
  int64_t weight_count() const override { return filter_->shape().size(); }

  Schedule ScheduleFor(runtime::KernelContext& op, const CacheBudgets& /*budgets*/,
                       const Shape& /*input*/) const override {
    const Tensor& planes = op.tensor(planes_);
    planes.Expect(DataType::kFloat32);
    ops::RequireRank(planes, 4, "the input");
    Schedule schedule{ops::ConvGeometry(attrs_, planes.shape, filter_->shape())};
    schedule.is_paired = PlanarHasPairs(channels_, VectorLanes());
    schedule.cost = schedule.is_paired ? taps_ * 2 / 3 : taps_;
    schedule.has_stripes = true;
    schedule.can_leave_gaps = !schedule.is_paired;
    if (!op.computing()) return schedule;
    schedule.table = planes.bytes;
    schedule.weights = packed_.Get(op, std::ssize(bias_) * (1 + taps_), [&](float* packed) {
      PackByVector(*filter_, bias_, packed);
      if (schedule.is_paired) Pair(packed);
    });
    return schedule;
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    const ops::WindowGeometry& g = schedule.geometry;
    const float* plane =
        static_cast<const float*>(schedule.table) + band.image * g.in_channels * g.in_plane();
    std::array<const float*, kMostPlanarRows> rows;
    size_t count = 0;
    for (int64_t channel = 0; channel < g.in_channels; ++channel, plane += g.in_plane()) {
      for (int64_t tap = 0; tap < g.h.kernel; ++tap) {
        const int64_t y = g.h.Source(band.rows.begin, tap);
        rows[count++] = y >= 0 && y < g.h.in ? plane + y * g.w.in : nullptr;
      }
    }
    RunPlanarRow({.rows = std::span(rows).first(count),
                  .in_width = g.w.in,
                  .first_column = band.columns.begin,
                  .end_column = band.columns.end,
                  .channels = channels_,
                  .out_pixel_stride = schedule.out_pixel_size(),
                  .weights = schedule.weights,
                  .stride = g.w.stride,
                  .pad = g.w.pad_begin,
                  .sink = band.sink});
  }

 private:
  void Pair(float* packed) const {
    const int64_t lanes = 2 * channels_;
    std::copy_n(packed, channels_, packed + channels_);
    for (int64_t tap = 0; tap < taps_; tap += kPlanarWindowWidth) {
      float* row = packed + (1 + tap) * lanes;
      PairRows(row, row + lanes, channels_, row);
      PairRows(row + 2 * lanes, row + 2 * lanes, channels_, row + lanes);
    }
  }

  ir::ValueId planes_;
  ops::ConvAttrs attrs_;
  ConstantPtr filter_;
  int64_t channels_;
  int64_t taps_;  // Of all the input channels.
  std::vector<float> bias_;
  Packed packed_;
};

}  // namespace

bool SuitsPlanarConv(const ops::ConvAttrs& attrs, const Shape& filter) {
  return attrs.groups == 1 && filter[1] <= 4 && filter[1] * filter[2] <= kMostPlanarRows &&
         filter[3] == kPlanarWindowWidth && attrs.strides[1] <= 2 && attrs.dilations[1] == 1;
}

LayerPtr MakePlanarConv(ir::ValueId planes, const ops::ConvAttrs& attrs, ConstantPtr filter,
                        const Constant* bias) {
  return std::make_shared<PlanarConv>(planes, attrs, std::move(filter), bias);
}

}  // namespace oarlock::simd
