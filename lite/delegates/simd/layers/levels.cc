// The layers between images of floats and images of levels.
#include <cstring>

#include "lite/delegates/simd/layers/narrow_layers.h"
#include "lite/delegates/simd/layers/packing.h"

namespace oarlock::simd {
namespace {

class Quantize : public Layer {
 public:
  Quantize(int64_t channels, LevelStore levels) : channels_(channels), levels_(std::move(levels)) {}

  std::string_view name() const override { return "quantize"; }
  double growth() const override { return 0.25; }

  Schedule ScheduleFor(runtime::KernelContext& /*op*/, const CacheBudgets& /*budgets*/,
                       const Shape& input) const override {
    ops::Require(input[1] == channels_, "the input {} must have {} channels", input, channels_);
    Schedule schedule = ScheduleRowForRow(input);
    schedule.levels = &levels_;
    schedule.scratch = channels_ % 4 == 0 ? 0 : CeilDiv(input[3] * channels_, 4);
    schedule.is_reusable = true;
    return schedule;
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    for (int64_t i = 0; i < band.rows.size(); ++i) {
      QuantizePixels(levels_, band.in.Row(band.rows.begin + i), schedule.geometry.w.in, channels_,
                     band.scratch, band.sink.out + i * schedule.out_row_size());
    }
  }

 private:
  int64_t channels_;
  LevelStore levels_;
};

class Dequantize : public Layer {
 public:
  Dequantize(int64_t channels, float step) : channels_(channels), step_(step) {}

  std::string_view name() const override { return "dequantize"; }
  double growth() const override { return 4; }

  Schedule ScheduleFor(runtime::KernelContext& /*op*/, const CacheBudgets& /*budgets*/,
                       const Shape& input) const override {
    Schedule schedule = ScheduleRowForRow({input[0], channels_, input[2], input[3]});
    schedule.reads_levels = true;
    schedule.is_reusable = true;
    return schedule;
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    for (int64_t i = 0; i < band.rows.size(); ++i) {
      const Sink row = band.sink.At(i * schedule.out_row_size());
      DequantizePixels(step_, band.in.Row(band.rows.begin + i), schedule.geometry.w.in, channels_,
                       row.out);
      ApplyPostOpsInPlace(row, schedule.out_row_size());
    }
  }

 private:
  int64_t channels_;
  float step_;
};

}  // namespace

void QuantizePixels(const LevelStore& levels, const float* in, int64_t pixels, int64_t channels,
                    float* scratch, float* out) {
  auto* dense = reinterpret_cast<uint8_t*>(channels % 4 == 0 ? out : scratch);
  FloatsToLevels(levels, in, pixels * channels, dense);
  if (channels % 4 == 0) return;
  // The bytes that fill a pixel's last word meet only weights of 0, so they may be the next
  // pixel's.
  const int64_t words = CeilDiv(channels, 4);
  for (int64_t word = 0; word < words; ++word) {
    for (int64_t pixel = 0; pixel < pixels; ++pixel)
      std::memcpy(out + pixel * words + word, dense + pixel * channels + 4 * word, 4);
  }
}

void DequantizePixels(float step, const float* in, int64_t pixels, int64_t channels, float* out) {
  const auto* levels = reinterpret_cast<const uint8_t*>(in);
  if (channels % 4 == 0) return LevelsToFloats(step, levels, pixels * channels, out);
  for (int64_t pixel = 0; pixel < pixels; ++pixel)
    LevelsToFloats(step, levels + pixel * RoundUp(channels, 4), channels, out + pixel * channels);
}

LayerPtr MakeQuantize(int64_t channels, LevelStore levels) {
  return std::make_shared<Quantize>(channels, std::move(levels));
}
LayerPtr MakeDequantize(int64_t channels, float step) {
  return std::make_shared<Dequantize>(channels, step);
}

}  // namespace oarlock::simd
