// Convolution as a matrix product whose rows are the windows, read where they lie.
#include <array>

#include "lite/delegates/simd/layers/image_layers.h"
#include "lite/delegates/simd/layers/packing.h"
#include "lite/delegates/simd/layers/winograd_conv.h"

namespace oarlock::simd {
namespace {

constexpr int64_t kMostPixels = 10 * kGemmRowStep;

// The most pixels in one product. The lower bound uses each weight that is fetched often enough to
// hide the wait for the next.
int64_t ProductPixels(const CacheBudgets& budgets, const ops::WindowGeometry& g) {
  // Weights that do not fit L2 come anew for each product, so then only the inputs must stay there.
  const bool streams_weights = g.taps() * g.in_channels * g.out_channels > budgets.product_left();
  const int64_t fitting =
      streams_weights
          ? budgets.product_left() / (g.in_channels * std::min(g.h.stride * g.w.stride, g.taps()))
          : budgets.product_pixels() / (g.in_channels + g.out_channels);
  return std::clamp(fitting / kGemmRowStep * kGemmRowStep, 3 * kGemmRowStep, kMostPixels);
}

// A band's input rows, copied with their padding so that all windows look alike. Tap t of output
// row r reads the copy's row r * per_row + t * per_tap.
struct PaddedRows {
  explicit PaddedRows(const Schedule& schedule) {
    const ops::WindowGeometry& g = schedule.geometry;
    needed = g.taps() > 1 || g.h.pad_begin > 0 || g.w.pad_begin > 0 ||
             g.h.Source(g.h.out - 1, 0) >= g.h.in || g.w.Source(g.w.out - 1, 0) >= g.w.in;
    // A wide stride or dilation skips rows, so each window then gets its own.
    shared = (schedule.band - 1) * g.h.stride + g.h.extent() <= schedule.band * g.h.kernel;
    per_row = shared ? g.h.stride : g.h.kernel;
    per_tap = shared ? g.h.dilation : 1;
    width = (g.w.out - 1) * g.w.stride + g.w.extent();
    row_size = CheckedMul(width, g.in_channels);
  }

  int64_t Count(const ops::WindowAxis& h, int64_t rows) const {
    return (rows - 1) * per_row + (h.kernel - 1) * per_tap + 1;
  }

  void Fill(const ops::WindowGeometry& g, const Band& band) const {
    const int64_t before = std::min(g.w.pad_begin, width) * g.in_channels;
    const int64_t inside = std::min(g.w.in * g.in_channels, row_size - before);
    for (int64_t i = 0; i < Count(g.h, band.rows.size()); ++i) {
      const int64_t y = shared ? g.h.Source(band.rows.begin, 0) + i
                               : g.h.Source(band.rows.begin + i / per_row, i % per_row);
      float* row = band.scratch + i * row_size;
      float* rest = row;
      if (y >= 0 && y < g.h.in)
        rest = std::copy_n(band.in.Row(y), inside, std::fill_n(row, before, 0));
      std::fill(rest, row + row_size, 0);
    }
  }

  bool needed;
  bool shared;
  int64_t per_row;
  int64_t per_tap;
  int64_t width;
  int64_t row_size;
};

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
  bool IsLinearByPixel() const override {
    return depth_ == filter_->shape()[1] && attrs_.strides == Shape{1, 1} &&
           attrs_.pads_begin == Shape{0, 0} && attrs_.pads_end == Shape{0, 0};
  }

  Schedule ScheduleFor(runtime::KernelContext& op, const CacheBudgets& budgets,
                       const Shape& input) const override {
    Schedule schedule{ops::ConvGeometry(attrs_, input, filter_->shape())};
    const ops::WindowGeometry& g = schedule.geometry;
    if (attrs_.groups == 1 && winograd_.TrySchedule(op, budgets, *filter_, schedule)) {
      return schedule;
    }
    schedule.variant = "direct";
    schedule.product_rows = ProductPixels(budgets, g);
    schedule.band =
        CeilDiv(g.h.out, CeilDiv(g.h.out, std::max<int64_t>(schedule.product_rows / g.w.out, 1)));
    schedule.cost = depth_;
    schedule.can_leave_gaps = true;
    schedule.split_channels = g.out_plane() < columns_;
    const PaddedRows padded(schedule);
    if (padded.needed)
      schedule.scratch = CheckedMul(padded.Count(g.h, schedule.band), padded.row_size);
    if (!op.computing()) return schedule;

    schedule.weights =
        packed_.Get(op, attrs_.groups * padded_columns_ * depth_,
                    [&](float* packed) { PackFilters(*filter_, attrs_.groups, packed); });
    const int64_t runs_across = RunsAcross(g);
    if (g.h.kernel * runs_across == 1) {
      static constexpr int64_t kOnlyRun = 0;
      schedule.table = &kOnlyRun;
      schedule.is_reusable = true;
      return schedule;
    }
    const std::span<int64_t> runs = op.Scratch<int64_t>(g.h.kernel * runs_across);
    for (int64_t i = 0; i < std::ssize(runs); ++i) {
      runs[i] = i / runs_across * padded.per_tap * padded.row_size +
                i % runs_across * g.w.dilation * g.in_channels;
    }
    schedule.table = runs.data();
    return schedule;
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    if (schedule.form > 0) return WinogradConv::Compute(schedule, bias_.data(), band);
    const ops::WindowGeometry& g = schedule.geometry;
    const PaddedRows padded(schedule);
    if (padded.needed) padded.Fill(g, band);

    const int64_t total = band.rows.size() * g.w.out;
    const int64_t step =
        RoundUp(CeilDiv(total, CeilDiv(total, schedule.product_rows)), kGemmRowStep / 2);
    const int64_t pixel_step = g.w.stride * g.in_channels;
    std::array<const float*, kMostPixels> windows;
    for (int64_t first = 0, x = 0, y = 0; first < total; first += step) {
      const int64_t count = std::min(step, total - first);
      for (int64_t i = 0; i < count;) {
        const float* row = padded.needed ? band.scratch + y * padded.per_row * padded.row_size
                                         : band.in.Row((band.rows.begin + y) * g.h.stride);
        for (const int64_t end = std::min(g.w.out, x + count - i); x < end; ++x) {
          windows[i++] = row + x * pixel_step;
        }
        if (x == g.w.out) x = 0, ++y;
      }
      Multiply(schedule, band, std::span(windows).first(count),
               band.sink.At(first * (g.out_channels + schedule.out_gap)));
    }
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
           .prefetch = band.prefetch});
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

}  // namespace

LayerPtr MakeDenseConv(const ops::ConvAttrs& attrs, ConstantPtr filter, const Constant* bias) {
  return std::make_shared<DenseConv>(attrs, std::move(filter), bias);
}

}  // namespace oarlock::simd
