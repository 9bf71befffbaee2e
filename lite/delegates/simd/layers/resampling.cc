// The layers that pool, resize and concatenate images.
#include "lite/delegates/simd/kernels/pixels.h"
#include "lite/delegates/simd/layers/joined_input.h"
#include "lite/delegates/simd/layers/narrow_layers.h"
#include "lite/delegates/simd/layers/packing.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/layers/resize.h"

namespace oarlock::simd {
namespace {

class Pool : public Layer {
 public:
  explicit Pool(const ops::PoolAttrs& attrs) : attrs_(attrs) {}

  std::string_view name() const override { return "pool"; }
  double growth() const override { return 1.0 / attrs_.strides.size(); }

  Schedule ScheduleFor(runtime::KernelContext& op, const CacheBudgets& /*budgets*/,
                       const Shape& input) const override {
    Schedule schedule{ops::PoolGeometry(attrs_, input)};
    const ops::WindowGeometry& g = schedule.geometry;
    schedule.cost = 8;
    schedule.has_stripes = true;
    if (!op.computing()) return schedule;
    const std::span<Window> columns = op.Scratch<Window>(g.w.out);
    for (int64_t x = 0; x < g.w.out; ++x) columns[x] = WindowAt(g.w, x);
    schedule.table = columns.data();
    return schedule;
  }

  RowRange InputsAlong(const ops::WindowAxis& axis, RowRange outputs) const override {
    return {std::min(WindowAt(axis, outputs.begin).begin, axis.in),
            std::max<int64_t>(WindowAt(axis, outputs.end - 1).end, 0)};
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    const ops::WindowGeometry& g = schedule.geometry;
    const Window rows = WindowAt(g.h, band.rows.begin);
    const std::span columns(static_cast<const Window*>(schedule.table) + band.columns.begin,
                            band.columns.size());
    const Sink sink = band.sink.At(band.columns.begin * g.in_channels);
    PoolRow(attrs_.is_max, band.in, g.in_channels, rows, columns, sink.out);
    ApplyPostOpsInPlace(sink, band.columns.size() * g.in_channels);
  }

 private:
  Window WindowAt(const ops::WindowAxis& axis, int64_t index) const {
    const ops::PoolWindow window = ops::PoolWindowAt(attrs_, axis, index);
    return {window.start, window.end, 1 / static_cast<float>(window.divisor)};
  }

  ops::PoolAttrs attrs_;
};

class BilinearResize : public Layer {
 public:
  explicit BilinearResize(ir::Node node) : node_(std::move(node)), attrs_(node_.attrs) {}

  std::string_view name() const override { return "bilinear"; }
  double growth() const override { return 4; }

  Schedule ScheduleFor(runtime::KernelContext& op, const CacheBudgets& /*budgets*/,
                       const Shape& input) const override {
    const ops::ResizeGeometry resize =
        op.AsNode(node_, [&] { return ops::ResizeGeometryOf(op, input); });
    Schedule schedule = ScheduleRowForRow(resize.output);
    ops::WindowGeometry& g = schedule.geometry;
    g.h.in = input[2];
    g.w.in = input[3];
    schedule.band = 1;
    schedule.cost = 4;
    schedule.scratch = g.w.in * g.in_channels;
    // The table holds the columns and then the rows. InputRows() needs it only when computing.
    if (!op.computing()) return schedule;
    const std::span<ops::LinearSource> table = op.Scratch<ops::LinearSource>(g.w.out + g.h.out);
    for (int64_t i = 0; i < std::ssize(table); ++i) {
      table[i] = i < g.w.out ? ops::LinearSourceAt(attrs_, resize.axes[1], i)
                             : ops::LinearSourceAt(attrs_, resize.axes[0], i - g.w.out);
    }
    schedule.table = table.data();
    return schedule;
  }

  RowRange InputRows(const Schedule& schedule, RowRange rows) const override {
    return {RowAt(schedule, rows.begin).low, RowAt(schedule, rows.end - 1).high + 1};
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    const ops::WindowGeometry& g = schedule.geometry;
    if (g.h.in == g.h.out && g.w.in == g.w.out) {
      // Paddle copies such an image. Blending would turn an infinity's neighbours into NaN.
      std::copy_n(band.in.Row(band.rows.begin), schedule.out_row_size(), band.sink.out);
      return ApplyPostOpsInPlace(band.sink, schedule.out_row_size());
    }
    const ops::LinearSource& row = RowAt(schedule, band.rows.begin);
    BlendRows(band.in.Row(row.low), band.in.Row(row.high), row.weight, band.scratch,
              schedule.scratch);
    BlendPixels(band.scratch, g.in_channels,
                std::span(static_cast<const ops::LinearSource*>(schedule.table), g.w.out),
                band.sink.out, g.in_channels);
    ApplyPostOpsInPlace(band.sink, schedule.out_row_size());
  }

 private:
  static const ops::LinearSource& RowAt(const Schedule& schedule, int64_t y) {
    return static_cast<const ops::LinearSource*>(schedule.table)[schedule.geometry.w.out + y];
  }

  ir::Node node_;
  ops::ResizeAttrs attrs_;
};

class Concat : public Layer {
 public:
  explicit Concat(std::vector<ConcatInput> images) : images_(std::move(images)) {}

  std::string_view name() const override {
    if (images_.size() > 1 || !images_[0].resize) return "join";
    return images_[0].resize->Is("nearest_interp_v2") ? "nearest" : "bilinear";
  }
  bool CanStoreLevels() const override { return true; }

  Schedule ScheduleFor(runtime::KernelContext& op, const CacheBudgets& /*budgets*/,
                       const Shape& /*input*/) const override {
    Shape joined;
    const std::span<JoinedInput> inputs = ReadJoinedInputs(op, images_, joined);
    Schedule schedule = ScheduleRowForRow(joined);
    schedule.band = 1;
    schedule.table = inputs.data();
    for (const JoinedInput& input : inputs) {
      schedule.scratch = std::max(schedule.scratch, input.scratch());
      if (inputs.size() > 1 && input.is_resized()) schedule.variant = "fused_resize";
    }
    schedule.scratch += RoundUp(schedule.out_row_size(), kCacheLine) + kCacheLine;
    return schedule;
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    const ops::WindowGeometry& g = schedule.geometry;
    const std::span inputs(static_cast<const JoinedInput*>(schedule.table), images_.size());
    const bool stores_floats = schedule.levels == nullptr ||
                               (!schedule.gives_levels() && schedule.levels->residual_step == 0);
    if (!stores_floats && TryJoinLevels(schedule, band, inputs)) return;
    float* row = stores_floats ? band.sink.out : band.scratch;
    float* spare = band.scratch + RoundUp(g.w.out * g.out_channels, kCacheLine) + kCacheLine;
    for (float* out = row; const JoinedInput& input : inputs) {
      input.WriteRow(band.image, band.rows.begin, out, g.out_channels, spare);
      out += input.channels();
    }
    if (stores_floats) {
      ApplyPostOpsInPlace(band.sink, schedule.out_row_size());
    } else {
      StoreFloats(NarrowSinkOf(schedule, band), row, g.w.out);
    }
  }

 private:
  // Where pixels are only picked, each source pixel is quantised once and its levels are copied.
  static bool TryJoinLevels(const Schedule& schedule, const Band& band,
                            std::span<const JoinedInput> inputs) {
    const auto is_copied = [](const JoinedInput& input) {
      return input.linear == nullptr && input.channels() % 4 == 0 && input.stored[2] <= input.width;
    };
    if (band.sink.residual != nullptr || !std::ranges::all_of(inputs, is_copied)) return false;
    NarrowSink to = NarrowSinkOf(schedule, band);
    for (const JoinedInput& input : inputs) {
      float* out = band.sink.out + to.first_channel / 4;
      const int64_t words = input.channels() / 4;
      const bool is_resized = input.nearest != nullptr;
      to.sink.out = is_resized ? band.scratch : out;
      to.out_stride = is_resized ? words : schedule.out_pixel_size();
      to.columns = input.channels();
      StoreFloats(to, input.PickedRow(band.image, band.rows.begin), input.stored[2]);
      if (is_resized) {
        CopyRuns(band.scratch, input.nearest, words, out, schedule.out_pixel_size(), input.width,
                 words);
      }
      to.first_channel += input.channels();
    }
    return true;
  }

  std::vector<ConcatInput> images_;
};

class AddResized : public Layer {
 public:
  explicit AddResized(ConcatInput image) : image_(std::move(image)) {}

  std::string_view name() const override { return "add_nearest"; }

  Schedule ScheduleFor(runtime::KernelContext& op, const CacheBudgets& /*budgets*/,
                       const Shape& input) const override {
    Shape resized;
    const JoinedInput& added = ReadJoinedInputs(op, {&image_, 1}, resized)[0];
    ops::Require(resized.Slice(0, 2) == input.Slice(0, 2), "{} cannot be added to {}", resized,
                 input);
    Schedule schedule = ScheduleRowForRow(ops::BroadcastShapes(input, resized).out);
    schedule.geometry.h.in = input[2];
    schedule.geometry.w.in = input[3];
    schedule.band = 1;
    schedule.cost = 2;
    schedule.table = std::construct_at(op.Scratch<Addend>(1).data(), Addend{added, resized[2]});
    return schedule;
  }

  RowRange InputRows(const Schedule& schedule, RowRange rows) const override {
    return schedule.geometry.h.in == 1 ? RowRange{0, 1} : rows;
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    const ops::WindowGeometry& g = schedule.geometry;
    const auto& [added, height] = *static_cast<const Addend*>(schedule.table);
    const int64_t y = band.rows.begin;
    AddPicked({.in = band.in.Row(g.h.in > 1 ? y : 0),
               .in_stride = g.w.in > 1 ? g.in_channels : 0,
               .added = added.PickedRow(band.image, height > 1 ? y : 0),
               .sources = added.nearest,
               .source_stride = added.width > 1 ? 1 : 0,
               .channels = g.in_channels},
              g.w.out, band.sink.out);
    ApplyPostOpsInPlace(band.sink, schedule.out_row_size());
  }

 private:
  struct Addend {
    JoinedInput image;
    int64_t height;  // After the resize.
  };

  ConcatInput image_;
};

}  // namespace

LayerPtr MakeAddResized(ConcatInput image) {
  return std::make_shared<AddResized>(std::move(image));
}
LayerPtr MakePool(const ops::PoolAttrs& attrs) { return std::make_shared<Pool>(attrs); }
LayerPtr MakeBilinearResize(ir::Node node) {
  return std::make_shared<BilinearResize>(std::move(node));
}
LayerPtr MakeConcat(std::vector<ConcatInput> images) {
  return std::make_shared<Concat>(std::move(images));
}

}  // namespace oarlock::simd
