// The layers that treat each pixel by itself and have no weights.
#include "lite/delegates/simd/kernels/rows.h"
#include "lite/delegates/simd/layers/narrow_layers.h"
#include "lite/ops/common/broadcast.h"

namespace oarlock::simd {
namespace {

class ToChannelsLast : public Layer {
 public:
  ToChannelsLast(ir::ValueId planes, int64_t axis) : planes_(planes), axis_(axis) {}

  std::string_view name() const override { return "channels_last"; }

  Schedule ScheduleFor(runtime::KernelContext& op, const CacheBudgets& /*budgets*/,
                       const Shape& /*input*/) const override {
    const Tensor& planes = op.tensor(planes_);
    planes.Expect(DataType::kFloat32);
    if (axis_ == kWholeImage || planes.rank() > 4) ops::RequireRank(planes, 4, "the input");
    Schedule schedule = ScheduleRowForRow(
        planes.rank() == 4 ? planes.shape
                           : ops::BroadcastShapes({1, 1, 1, 1}, planes.shape, axis_).y);
    schedule.cost = 4;
    schedule.has_stripes = true;
    schedule.table = planes.bytes;
    return schedule;
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    const ops::WindowGeometry& g = schedule.geometry;
    const float* planes =
        static_cast<const float*>(schedule.table) + band.image * g.in_channels * g.in_plane();
    ForEachRun(band, g.w.in, [&](int64_t row, int64_t x, int64_t pixels) {
      const Sink sink = band.sink.At((row * g.w.in + x) * g.in_channels);
      Transpose(planes + (band.rows.begin + row) * g.w.in + x, g.in_plane(), sink.out,
                g.in_channels, g.in_channels, pixels);
      ApplyPostOpsInPlace(sink, pixels * g.in_channels);
    });
  }

 private:
  ir::ValueId planes_;
  int64_t axis_;
};

// Calls the subclass for one row at a time, since a band may wrap around the input's slots.
class RowLayer : public Layer {
 public:
  Schedule ScheduleFor(runtime::KernelContext& /*op*/, const CacheBudgets& /*budgets*/,
                       const Shape& input) const override {
    return ScheduleRowForRow(input);
  }

  void Compute(const Schedule& schedule, const Band& band) const final {
    for (int64_t i = 0; i < band.rows.size(); ++i) {
      ComputeRow(schedule, band.image, band.in.Row(band.rows.begin + i),
                 band.sink.At(i * schedule.out_row_size()));
    }
  }

 private:
  virtual void ComputeRow(const Schedule& schedule, int64_t image, const float* in,
                          const Sink& sink) const = 0;
};

class Identity : public RowLayer {
  std::string_view name() const override { return "map"; }

  void ComputeRow(const Schedule& schedule, int64_t /*image*/, const float* in,
                  const Sink& sink) const override {
    // The two parts of the post-ops lie next to each other.
    const std::span all(sink.post_ops.in_registers.data(),
                        sink.post_ops.in_registers.size() + sink.post_ops.after_store.size());
    ApplyPostOps(all, in, sink.residual, sink.out, schedule.out_row_size());
  }
};

class Gate : public Layer {
 public:
  Gate(ir::ValueId gate, float offset) : gate_(gate), offset_(offset) {}

  std::string_view name() const override { return "gate"; }
  bool CanStoreLevels() const override { return true; }

  Schedule ScheduleFor(runtime::KernelContext& op, const CacheBudgets& /*budgets*/,
                       const Shape& input) const override {
    Schedule schedule = ScheduleRowForRow(input);
    schedule.has_stripes = true;
    schedule.gate = GateFactors(op, gate_, offset_, input);
    return schedule;
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    const ops::WindowGeometry& g = schedule.geometry;
    NarrowSink to = NarrowSinkOf(schedule, band);
    to.scales = schedule.gate + band.image * g.in_channels;
    const int64_t x = band.columns.begin;
    for (int64_t i = 0; i < band.rows.size(); ++i) {
      StoreFloats(to.At(i * g.w.in + x), band.in.Row(band.rows.begin + i) + x * g.in_channels,
                  band.columns.size());
    }
  }

 private:
  ir::ValueId gate_;
  float offset_;
};

class ChannelRepeat : public RowLayer {
 public:
  ChannelRepeat(int64_t channels, int64_t times) : channels_(channels), times_(times) {}

  std::string_view name() const override { return "repeat"; }
  double growth() const override { return static_cast<double>(times_); }

  Schedule ScheduleFor(runtime::KernelContext& /*op*/, const CacheBudgets& /*budgets*/,
                       const Shape& input) const override {
    ops::Require(input[1] == channels_, "the input {} must have {} channels", input, channels_);
    Schedule schedule = ScheduleRowForRow(input);
    schedule.geometry.out_channels = channels_ * times_;
    schedule.cost = 4;
    return schedule;
  }

 private:
  void ComputeRow(const Schedule& schedule, int64_t /*image*/, const float* in,
                  const Sink& sink) const override {
    RepeatChannels(in, channels_, times_, sink.out, schedule.geometry.w.in);
    ApplyPostOpsInPlace(sink, schedule.out_row_size());
  }

  int64_t channels_;
  int64_t times_;
};

class ArgMax : public Layer {
  // So many pixels are transposed at a time, so that a vector holds one channel of several pixels.
  static constexpr int64_t kPixels = 64;

  std::string_view name() const override { return "arg_max"; }
  double growth() const override { return 0.1; }

  Schedule ScheduleFor(runtime::KernelContext& /*op*/, const CacheBudgets& /*budgets*/,
                       const Shape& input) const override {
    ops::Require(input[1] > 0, "there are no channels to search");
    if (input[1] > INT32_MAX) ops::Unsupported("there are more channels than int32 can count");
    Schedule schedule = ScheduleRowForRow(input);
    schedule.geometry.out_channels = 1;
    schedule.band = 1;
    schedule.cost = 8 * input[1];
    schedule.scratch = std::min(kPixels, input[3]) * input[1];
    return schedule;
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    const ops::WindowGeometry& g = schedule.geometry;
    for (int64_t x = 0; x < g.w.in; x += kPixels) {
      const int64_t count = std::min(kPixels, g.w.in - x);
      Transpose(band.in.Row(band.rows.begin) + x * g.in_channels, g.in_channels, band.scratch,
                count, count, g.in_channels);
      ArgMaxColumns(band.scratch, count, g.in_channels, band.sink.out + x, count);
    }
  }
};

}  // namespace

LayerPtr MakeArgMax() { return std::make_shared<ArgMax>(); }
LayerPtr MakeToChannelsLast(ir::ValueId planes, int64_t axis) {
  return std::make_shared<ToChannelsLast>(planes, axis);
}
LayerPtr MakeIdentity() { return std::make_shared<Identity>(); }
LayerPtr MakeGate(ir::ValueId gate, float offset) { return std::make_shared<Gate>(gate, offset); }

const float* GateFactors(runtime::KernelContext& op, ir::ValueId gate, float offset,
                         const Shape& input) {
  const Tensor& pixels = op.tensor(gate);
  ops::Require(pixels.shape == Shape{input[0], 1, 1, input[1]}, "the gate does not fit {}", input);
  if (!op.computing()) return nullptr;
  float* factors = op.Scratch<float>(pixels.size()).data();
  const PostOp shift{.kind = PostOp::kAffine, .b = offset};
  ApplyPostOps({&shift, 1}, pixels.data<float>(), nullptr, factors, pixels.size());
  return factors;
}

LayerPtr MakeChannelRepeat(int64_t channels, int64_t times) {
  return std::make_shared<ChannelRepeat>(channels, times);
}

}  // namespace oarlock::simd
