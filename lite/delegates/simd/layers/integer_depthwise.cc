// A dot product adds up the terms within a word, but neighbouring bytes of an image are different
// channels. So the rows under a window are first interleaved, two or four to a *group*: a word then
// holds one channel of a column of pixels, and a window takes one product for each group and
// column.
#include <array>
#include <bit>
#include <cstring>

#include "lite/delegates/simd/arithmetic.h"
#include "lite/delegates/simd/layers/narrow_layers.h"
#include "lite/delegates/simd/layers/narrow_matrix.h"

namespace oarlock::simd {
namespace {

// What InterleaveRows() may write past its end.
constexpr int64_t kInterleaveSlack = 64;

class IntegerDepthwise : public Layer {
 public:
  IntegerDepthwise(Terms terms, const ops::ConvAttrs& attrs, ConstantPtr filter,
                   const Constant* bias, float step)
      : terms_(terms),
        attrs_(attrs),
        filter_(std::move(filter)),
        channels_(filter_->shape()[0]),
        pixel_(RoundUp(channels_, 4)),
        groups_(CeilDiv(filter_->shape()[2], TermsInWord(terms))),
        taps_(groups_ * filter_->shape()[3]),
        bias_(PaddedParts(bias, 1, channels_)),
        scales_(PaddedScales(*filter_, channels_)),
        step_(step) {}

  std::string_view name() const override { return "depthwise_int8"; }
  int64_t weight_count() const override { return channels_ * taps_; }
  double growth() const override { return 4.0 / attrs_.strides.size(); }
  bool CanStoreLevels() const override { return true; }

  Schedule ScheduleFor(runtime::KernelContext& op, const CacheBudgets& budgets,
                       const Shape& input) const override {
    Schedule schedule{
        ops::ConvGeometry(attrs_, {input[0], channels_, input[2], input[3]}, filter_->shape())};
    const ops::WindowGeometry& g = schedule.geometry;
    schedule.reads_levels = true;
    schedule.variant = NameOf(Arithmetic{terms_});
    schedule.cost = 2 * g.taps();
    // A piece of a row is interleaved at a time, and stays in L1 together with its sums.
    const int64_t fitting = std::min(budgets.interleaved_rows() / (groups_ * pixel_ * g.w.stride),
                                     kSumsWords / std::min(FullWidth(), Padded(channels_)));
    const int64_t most = std::max(fitting / kWindowPixels, int64_t{1}) * kWindowPixels;
    schedule.product_rows = RoundUp(CeilDiv(g.w.out, CeilDiv(g.w.out, most)), kWindowPixels);
    schedule.scratch = CheckedMul(groups_, GroupSize(schedule));
    if (!op.computing()) return schedule;
    schedule.weights =
        packed_.Get(op, std::ssize(bias_) * (1 + taps_), [&](float* packed) { Pack(packed); });
    schedule.is_reusable = true;
    return schedule;
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    const ops::WindowGeometry& g = schedule.geometry;
    NarrowSink to = NarrowSinkOf(schedule, band);
    to.is_integer = true;
    to.factor = step_;
    to.scales = scales_.data();
    to.bias = bias_.data();
    const int64_t padded = std::ssize(bias_);
    const int64_t full_width = FullWidth();
    alignas(64) std::array<float, kSumsWords> sums;
    for (int64_t first = 0; first < g.w.out; first += schedule.product_rows) {
      const int64_t pixels = std::min(schedule.product_rows, g.w.out - first);
      Interleave(schedule, band, g.w.Source(first, 0),
                 g.w.Source(first + pixels - 1, g.w.kernel - 1) + 1);
      for (int64_t channel = 0; channel < channels_; channel += full_width) {
        const int64_t width = std::min(full_width, padded - channel);
        SumWindows(terms_, {.words = band.scratch + channel,
                            .pixels = pixels,
                            .pixel_step = g.w.stride * pixel_,
                            .groups = groups_,
                            .group_step = GroupSize(schedule),
                            .columns = g.w.kernel,
                            .column_step = g.w.dilation * pixel_,
                            .weights = schedule.weights + padded + channel * taps_,
                            .width = width,
                            .starts = schedule.weights + channel,
                            .sums = sums.data()});
        StoreSums(to, sums.data(), first, pixels, channel, width);
      }
    }
  }

 private:
  int64_t FullWidth() const { return NarrowPanelWidth({terms_}); }

  int64_t GroupSize(const Schedule& schedule) const {
    const ops::WindowAxis& w = schedule.geometry.w;
    const int64_t columns = CheckedMul(schedule.product_rows - 1, w.stride) + w.extent();
    return RoundUp(CheckedMul(columns, pixel_) + kInterleaveSlack, kCacheLine);
  }

  // Fills the scratch memory for the input columns from `begin` to `end`, which may be padding.
  void Interleave(const Schedule& schedule, const Band& band, int64_t begin, int64_t end) const {
    const ops::WindowGeometry& g = schedule.geometry;
    const int in_word = TermsInWord(terms_);
    const auto zeros =
        std::bit_cast<float>(kZeroLevel * (in_word == 4 ? 0x01010101U : 0x00010001U));
    const int64_t first = std::clamp<int64_t>(0, begin, end);
    const int64_t last = std::clamp(g.w.in, first, end);
    for (int64_t group = 0; group < groups_; ++group) {
      float* words = band.scratch + group * GroupSize(schedule);
      std::array<const uint8_t*, 4> rows{};
      for (int i = 0; i < in_word && first < last; ++i) {
        const int64_t tap = group * in_word + i;
        const int64_t y = g.h.Source(band.rows.begin, tap);
        if (tap < g.h.kernel && y >= 0 && y < g.h.in)
          rows[i] = reinterpret_cast<const uint8_t*>(band.in.Row(y)) + first * pixel_;
      }
      FillWords(zeros, (first - begin) * pixel_, words);
      InterleaveRows(terms_, rows.data(), (last - first) * pixel_,
                     words + (first - begin) * pixel_);
      FillWords(zeros, (end - last) * pixel_, words + (last - begin) * pixel_);
    }
  }

  // The starts of the sums, and then the weights as WindowSums has them.
  void Pack(float* packed) const {
    const Shape& shape = filter_->shape();
    const std::vector<int64_t> levels = filter_->scaling()->stored->ToInts();
    const int64_t lanes = VectorLanes();
    const int in_word = TermsInWord(terms_);
    const int bits = 32 / in_word;
    std::vector<uint32_t> words(bias_.size() * (1 + taps_));
    for (int64_t i = 0; i < std::ssize(levels); ++i) {
      const int64_t channel = i / (shape[2] * shape[3]);
      const int64_t y = i / shape[3] % shape[2];
      const int64_t tap = y / in_word * shape[3] + i % shape[3];
      const auto level = static_cast<uint32_t>(levels[i]);
      words[channel] -= kZeroLevel * level;
      words[bias_.size() + (channel / lanes * taps_ + tap) * lanes + channel % lanes] |=
          (level & ((1U << bits) - 1)) << (y % in_word * bits);
    }
    std::memcpy(packed, words.data(), words.size() * sizeof(uint32_t));
  }

  Terms terms_;
  ops::ConvAttrs attrs_;
  ConstantPtr filter_;
  int64_t channels_;
  int64_t pixel_;  // The bytes of an input pixel, and the words of an interleaved one.
  int64_t groups_;
  int64_t taps_;
  std::vector<float> bias_;
  std::vector<float> scales_;
  float step_;
  Packed packed_;
};

}  // namespace

LayerPtr MakeIntegerDepthwise(Terms terms, const ops::ConvAttrs& attrs, ConstantPtr filter,
                              const Constant* bias, float step) {
  return std::make_shared<IntegerDepthwise>(terms, attrs, std::move(filter), bias, step);
}

}  // namespace oarlock::simd
