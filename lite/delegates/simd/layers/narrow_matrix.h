// Constant right-hand matrices of narrow numbers, and products with them.
#pragma once

#include <optional>

#include "lite/delegates/simd/kernels/narrow.h"
#include "lite/delegates/simd/layers/packing.h"
#include "lite/delegates/simd/settings.h"

namespace oarlock::simd {

// A packed matrix, as narrow.h describes it.
struct NarrowPanels {
  // The columns of part `part` of `parts` nearly equal ones.
  Columns Share(int64_t part, int64_t parts) const;
  // Multiplies rows of the left-hand matrix, as in Gemm but counted in words. `to` lacks what the
  // matrix knows: its columns, scales and kind of sums. `scratch` has scratch_size() words.
  void Multiply(std::span<const float* const> rows, std::span<const int64_t> runs,
                int64_t run_length, Columns share, NarrowSink to, float* scratch) const;

  Arithmetic arithmetic{};
  int64_t columns = 0;
  int64_t depth = 0;  // In words, with padding.
  const uint8_t* weights = nullptr;
  const float* starts = nullptr;
  const float* scales = nullptr;
};

class NarrowMatrix {
 public:
  // `weights` is a filter, or a matrix whose columns are along `column_axis`. For arithmetic on
  // levels or on widened weights it must be a scaled constant of that type.
  NarrowMatrix(Arithmetic arithmetic, ConstantPtr weights, int column_axis);

  // The arithmetic for floats times such weights, if a narrow one applies. The first only keeps
  // narrow weights as they are, and the second also obeys the precision that was asked for.
  static std::optional<Arithmetic> ForWeights(const Constant& weights, int column_axis);
  static std::optional<Arithmetic> ForFloats(const Settings& settings, const Constant& weights,
                                             int column_axis);

  Terms terms() const { return arithmetic_.terms; }
  // The words that a pixel, or a row of the left-hand matrix, takes as terms.
  int64_t pixel_words() const { return padded_channels_ / TermsInWord(terms()); }
  int64_t scratch_size() const { return arithmetic_.tiles != nullptr ? 2 * kTileSide * depth_ : 0; }
  // The memory that it takes, counted in floats.
  int64_t size() const {
    return columns_ * depth_ * TermsInWord(terms()) * WeightBits(terms()) / 32;
  }

  // Packs it at the first call.
  const NarrowPanels& Get(runtime::KernelContext& op) const;

 private:
  bool FitsFourBits(ThreadPool& pool) const;
  void Pack(ThreadPool& pool, Terms terms, uint8_t* panels, int32_t* starts) const;

  Arithmetic arithmetic_;
  ConstantPtr weights_;
  bool by_column_;  // Whether each column's weights are stored together.
  int64_t columns_;
  int64_t channels_;
  int64_t padded_channels_;
  int64_t taps_;
  int64_t depth_;
  Packed fits_four_bits_;
  Packed packed_;
  mutable std::mutex mutex_;
  mutable std::atomic<bool> has_panels_{false};
  mutable NarrowPanels panels_;
};

// A scale for each of `columns`, padded to whole vectors.
std::vector<float> PaddedScales(const Constant& weights, int64_t columns);

}  // namespace oarlock::simd
