#include <bit>

#include "lite/delegates/simd/arithmetic.h"
#include "lite/delegates/simd/layers/narrow_layers.h"
#include "lite/delegates/simd/layers/narrow_matrix.h"
#include "lite/delegates/simd/layers/window_rows.h"

namespace oarlock::simd {
namespace {

class NarrowConv : public Layer {
 public:
  NarrowConv(const Arithmetic& arithmetic, const ops::ConvAttrs& attrs, ConstantPtr filter,
             const Constant* bias, float step)
      : attrs_(attrs),
        shape_(filter->shape()),
        filter_(std::move(filter)),
        matrix_(arithmetic, filter_, /*column_axis=*/0),
        bias_(PaddedParts(bias, 1, shape_[0])),
        step_(step),
        name_(fmt::format("{}_{}", shape_[2] * shape_[3] == 1 ? "conv1x1" : "conv",
                          KindOf(arithmetic.terms))) {}

  std::string_view name() const override { return name_; }
  int64_t weight_count() const override { return matrix_.size(); }
  double growth() const override {
    return static_cast<double>(shape_[0]) / shape_[1] / attrs_.strides.size() *
           (IsInteger(matrix_.terms()) ? 4 : 1);
  }
  bool CanStoreLevels() const override { return true; }
  bool IsLinearByPixel() const override { return IsPointwise(attrs_, shape_); }

  std::array<LayerPtr, 2> OnFloats() const override {
    if (!IsInteger(matrix_.terms())) return {};
    const ConstantPtr bias = Constant::Copy(DataType::kFloat32, {shape_[0]}, bias_.data());
    return {MakeDequantize(shape_[1], step_), MakeDenseConv(attrs_, filter_, bias.get())};
  }

  Schedule ScheduleFor(runtime::KernelContext& op, const CacheBudgets& budgets,
                       const Shape& input) const override {
    const bool reads_levels = IsInteger(matrix_.terms());
    Schedule schedule{ops::ConvGeometry(
        attrs_, {input[0], reads_levels ? shape_[1] : input[1], input[2], input[3]}, shape_)};
    const ops::WindowGeometry& g = schedule.geometry;
    schedule.reads_levels = reads_levels;
    ScheduleWindows(budgets, matrix_.pixel_words(), matrix_.size(), schedule);
    // With the store, which costs as much as a few words.
    schedule.cost = (g.taps() * matrix_.pixel_words() + 8) * (reads_levels ? 4 : 1);
    schedule.can_leave_gaps = true;
    schedule.split = ChannelSplit::kOwnWay;
    const WindowRows rows = RowsOf(schedule);
    schedule.repeated_cost = rows.copy_cost();
    schedule.scratch = CheckedAdd(rows.scratch(), matrix_.scratch_size() + kCacheLine);
    if (!op.computing()) return schedule;
    const NarrowPanels& panels = matrix_.Get(op);
    schedule.variant = NameOf(panels.arithmetic);
    schedule.panels = &panels;
    schedule.table = rows.Runs(op, RunsAcross(g));
    schedule.is_reusable = g.h.kernel * RunsAcross(g) == 1;
    return schedule;
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    const ops::WindowGeometry& g = schedule.geometry;
    const Terms terms = matrix_.terms();
    const int64_t pixel_words = matrix_.pixel_words();
    const WindowRows rows = RowsOf(schedule);
    const uint32_t zeros = kZeroLevel * (terms == Terms::kInt8    ? 0x01010101U
                                         : terms == Terms::kInt16 ? 0x00010001U
                                                                  : 0);
    rows.Fill(band, std::bit_cast<float>(zeros), [&](const float* from, int64_t pixels, float* to) {
      if (terms == Terms::kInt16) {
        WidenLevels(reinterpret_cast<const uint8_t*>(from), 2 * pixels * pixel_words, to);
      } else if (Converts()) {
        NarrowFloats(terms, from, 2 * pixels * pixel_words, to);
      } else {
        std::copy_n(from, pixels * pixel_words, to);
      }
    });
    const std::span runs(static_cast<const int64_t*>(schedule.table), g.h.kernel * RunsAcross(g));
    const Columns share = schedule.panels->Share(band.part, band.parts);
    NarrowSink to = NarrowSinkOf(schedule, band);
    to.factor = step_;
    to.bias = bias_.data();
    rows.ForEachProduct(band, [&](int64_t first, std::span<const float*> windows) {
      schedule.panels->Multiply(windows, runs, g.w.kernel / RunsAcross(g) * pixel_words, share,
                                to.At(first), band.scratch + RoundUp(rows.scratch(), kCacheLine));
    });
  }

 private:
  bool Converts() const { return TermsInWord(matrix_.terms()) == 2; }
  WindowRows RowsOf(const Schedule& schedule) const {
    return {schedule, matrix_.pixel_words(), Converts()};
  }
  static int64_t RunsAcross(const ops::WindowGeometry& g) {
    return g.w.dilation == 1 ? 1 : g.w.kernel;
  }

  ops::ConvAttrs attrs_;
  Shape shape_;
  ConstantPtr filter_;
  NarrowMatrix matrix_;
  std::vector<float> bias_;
  float step_;
  std::string name_;
};

}  // namespace

LayerPtr MakeNarrowConv(const Arithmetic& arithmetic, const ops::ConvAttrs& attrs,
                        ConstantPtr filter, const Constant* bias, float step) {
  return std::make_shared<NarrowConv>(arithmetic, attrs, std::move(filter), bias, step);
}

}  // namespace oarlock::simd
