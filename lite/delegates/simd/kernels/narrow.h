// The kernels for numbers narrower than float32. docs/internals/narrow.md explains them.
//
// Memory is addressed in *words* of 32 bits, through pointers to float. A word holds one, two or
// four neighbouring terms of a sum. One kernel forms the sums of a panel and leaves them in L1, and
// another scales them and stores the results.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "lite/delegates/simd/kernels/post_ops.h"
#include "lite/delegates/simd/kernels/tiles.h"
#include "lite/ops/math/quantization.h"

namespace oarlock::simd {

// The byte that stands for level 0. x86 multiplies unsigned bytes by signed ones, and ARM signed
// ones by each other.
#ifdef __aarch64__
inline constexpr uint8_t kZeroLevel = 0;
#else
inline constexpr uint8_t kZeroLevel = 128;
#endif

// What a product multiplies. The first two give the same exact sums.
enum class Terms : uint8_t {
  kInt8,
  kInt16,  // Levels that are widened, for a processor with no dot product of bytes.
  kBFloat16,
  kFloat16,
  // Floats by weights that are widened in registers.
  kFloatByInt8,
  kFloatByInt4,
  kFloatByFloat16,
};

inline bool IsInteger(Terms terms) { return terms <= Terms::kInt16; }
inline bool TakesFloats(Terms terms) { return terms >= Terms::kFloatByInt8; }
inline int TermsInWord(Terms terms) {
  return terms == Terms::kInt8 ? 4 : TakesFloats(terms) ? 1 : 2;
}
inline int WeightBits(Terms terms) {
  if (terms == Terms::kFloatByInt4) return 4;
  return IsInteger(terms) || terms == Terms::kFloatByInt8 ? 8 : 16;
}

struct Arithmetic {
  Terms terms;
  bool by_blocks = false;           // With ARM's smmla or bfmmla, which multiply small matrices.
  const TileUnit* tiles = nullptr;  // With AMX.
};

// The weights are packed as panels of so many columns; the last is narrower, but whole vectors. A
// panel holds a row for each word of the depth, and in a row each column's terms are neighbours.
// Int4 has a row for each two words.
int64_t NarrowPanelWidth(const Arithmetic& arithmetic);

// The words of sums that are stored in one go.
inline constexpr int64_t kSumsWords = 3072;
// A multiple of the rows that are summed in one go.
inline constexpr int64_t kSumsRowStep = 24;

// Some rows of the left-hand matrix, as in Gemm but counted in words, times one panel.
struct PanelSums {
  std::span<const float* const> rows;
  std::span<const int64_t> runs;
  int64_t run_length;
  const uint8_t* weights;
  int64_t width;
  const float* starts;  // For integers, the int32 value at which each column's sum starts.
  float* sums;          // Rows of `width` words, with room up to a multiple of kSumsRowStep.
  // Memory to prefetch meanwhile.
  uintptr_t upcoming;
  int64_t upcoming_bytes;
};
void SumPanel(const Arithmetic& arithmetic, const PanelSums& job);

// For a depthwise layer, `length` words whose terms are the levels at one place in each of
// TermsInWord() rows. A null row is all level 0. It writes up to 64 words more.
void InterleaveRows(Terms terms, const uint8_t* const* rows, int64_t length, float* words);

// Writes up to a vector more.
void FillWords(float word, int64_t count, float* words);

// Sums over windows of such words, for `width` channels of some pixels.
struct WindowSums {
  const float* words;  // At the first channel of the first window.
  int64_t pixels;      // It computes up to a multiple of kWindowPixels.
  int64_t pixel_step;
  // A window has `columns` taps in each group of rows.
  int64_t groups;
  int64_t group_step;
  int64_t columns;
  int64_t column_step;
  const float* weights;  // For each vector of channels, a vector of words for each tap.
  int64_t width;
  const float* starts;
  float* sums;
};
inline constexpr int64_t kWindowPixels = 8;
void SumWindows(Terms terms, const WindowSums& job);

// How a narrow layer's results and residual differ from floats.
struct LevelStore {
  // Each array repeats its start, so that four vectors can be read from any channel on.
  void SetChannelMap(std::span<const float> by_channel, std::span<const float> plus) {
    channels = std::ssize(by_channel);
    for (int64_t i = 0; i < channels + 64; ++i) {
      factors.push_back(by_channel[i % channels]);
      offsets.push_back(plus[i % channels]);
    }
  }

  std::optional<ops::Quantizer> quantizer;  // If set, the results are levels.
  // Unless `channels` is 0, x * factor + offset takes the place of the quantiser's one factor.
  int64_t channels = 0;
  std::vector<float> factors;
  std::vector<float> offsets;
  float residual_step = 0;  // If not 0, the residual is levels of this size.
};

// Where a narrow layer's results go, and how its sums become results.
struct NarrowSink {
  // The same sink, `rows` rows on.
  NarrowSink At(int64_t rows) const {
    NarrowSink moved = *this;
    moved.sink.out += rows * out_stride;
    if (sink.residual != nullptr) moved.sink.residual += rows * residual_stride;
    return moved;
  }

  Sink sink;                 // At row 0 and column 0.
  const LevelStore* levels;  // Null for floats. Its quantiser's factor is among the post-ops.
  int64_t out_stride;        // Both in words.
  int64_t residual_stride;
  int64_t columns;
  bool is_integer;
  // A result is its sum times `factor` and its column's scale, plus the bias. Both arrays are
  // padded to whole vectors.
  float factor;
  const float* scales;  // Either may be null.
  const float* bias;
  int64_t first_channel = 0;  // Where column 0 lies in the map of channels of `levels`.
};
// Stores `count` rows of sums, for `width` columns from `column` on.
void StoreSums(const NarrowSink& to, const float* sums, int64_t first_row, int64_t count,
               int64_t column, int64_t width);
// The same for dense rows of floats with all the columns.
void StoreFloats(const NarrowSink& to, const float* rows, int64_t count);

// These convert `count` elements, and may read a vector more. Those that write bytes fill the last
// word.
void FloatsToLevels(const LevelStore& levels, const float* in, int64_t count, uint8_t* out);
void LevelsToFloats(float step, const uint8_t* in, int64_t count, float* out);
// To the terms of kInt16, kBFloat16 or kFloat16. They may write a vector more.
void WidenLevels(const uint8_t* in, int64_t count, float* words);
void NarrowFloats(Terms terms, const float* in, int64_t count, float* words);

}  // namespace oarlock::simd
