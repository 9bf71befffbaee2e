#include "lite/delegates/simd/layers/narrow_matrix.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "lite/delegates/simd/layers/operator.h"
#include "lite/delegates/simd/layers/strips.h"
#include "model_parser/platform/fork.h"

namespace oarlock::simd {
namespace {

// A smaller matrix stays in the cache as floats too, and then needs no widening.
constexpr int64_t kLeastWeightsToKeepNarrow = 16384;
// A shallower product would spend its time on converting its inputs and storing its sums.
constexpr int64_t kLeastDepthForNarrowFloats = 32;
// A tile is always 16 words deep.
constexpr int64_t kLeastWordsForTiles = 12;

int64_t ColumnBytes(Terms terms, int64_t depth) {
  return depth * TermsInWord(terms) * WeightBits(terms) / 8;
}

bool AreEvenlySpaced(std::span<const float* const> rows) {
  for (size_t i = 2; i < rows.size(); ++i) {
    if (rows[i] - rows[i - 1] != rows[1] - rows[0]) return false;
  }
  return true;
}

void MultiplyByTiles(const NarrowPanels& panels, std::span<const float* const> rows,
                     std::span<const int64_t> runs, int64_t run_length, Columns share,
                     const NarrowSink& to, float* scratch) {
  constexpr int64_t kSide = 2 * kTileSide;
  const TileUnit& unit = *panels.arithmetic.tiles;
  alignas(64) std::array<float, kSide * kSide> sums;
  unit.acquire();
  for (int64_t first = 0; first < std::ssize(rows); first += kSide) {
    const auto block = rows.subspan(first, std::min<int64_t>(kSide, std::ssize(rows) - first));
    TileSums job{.left = scratch,
                 .left_stride = panels.depth,
                 .rows = std::ssize(block),
                 .depth = panels.depth};
    if (runs.size() == 1 && run_length == panels.depth && job.rows % kTileSide == 0 &&
        AreEvenlySpaced(block)) {
      job.left = block[0] + runs[0];
      job.left_stride = block[1] - block[0];
    } else {
      for (int64_t r = 0; r < job.rows; ++r) {
        float* end = scratch + r * panels.depth;
        for (const int64_t run : runs) end = std::copy_n(block[r] + run, run_length, end);
        std::fill(end, scratch + (r + 1) * panels.depth, 0);
      }
    }
    for (int64_t column = share.first; column < share.last; column += kSide) {
      job.weights = panels.weights + column * panels.depth * 4;
      job.width = std::min(kSide, RoundUp(panels.columns - column, kTileSide));
      job.starts = to.is_integer ? panels.starts + column : nullptr;
      job.sums = sums.data();
      unit.multiply(job);
      StoreSums(to, job.sums, first, job.rows, column, job.width);
    }
  }
  unit.release();
}

}  // namespace

Columns NarrowPanels::Share(int64_t part, int64_t parts) const {
  if (parts == 1) return {0, columns};
  const int64_t width = NarrowPanelWidth(arithmetic);
  const int64_t panels = CeilDiv(columns, width);
  return {panels * part / parts * width, std::min(panels * (part + 1) / parts * width, columns)};
}

void NarrowPanels::Multiply(std::span<const float* const> rows, std::span<const int64_t> runs,
                            int64_t run_length, Columns share, NarrowSink to,
                            float* scratch) const {
  to.columns = columns;
  to.scales = scales;
  to.is_integer = IsInteger(arithmetic.terms);
  if (arithmetic.tiles != nullptr)
    return MultiplyByTiles(*this, rows, runs, run_length, share, to, scratch);
  const int64_t full_width = NarrowPanelWidth(arithmetic);
  const int64_t column_bytes = ColumnBytes(arithmetic.terms, depth);
  const int64_t count = std::ssize(rows);
  alignas(64) std::array<float, kSumsWords> sums;
  for (int64_t column = share.first; column < share.last; column += full_width) {
    const int64_t width = columns - column >= full_width ? full_width : Padded(columns - column);
    const int64_t step = kSumsWords / width / kSumsRowStep * kSumsRowStep;
    const uint8_t* panel = weights + column * column_bytes;
    // What follows is the next panel, or the next layer's first. Each piece prefetches its share.
    const int64_t panel_bytes = width * column_bytes;
    for (int64_t first = 0; first < count; first += step) {
      const int64_t size = std::min(step, count - first);
      SumPanel(arithmetic,
               {.rows = rows.subspan(first, size),
                .runs = runs,
                .run_length = run_length,
                .weights = panel,
                .width = width,
                .starts = starts + column,
                .sums = sums.data(),
                .upcoming = reinterpret_cast<uintptr_t>(panel) +
                            static_cast<uintptr_t>(panel_bytes + panel_bytes * first / count),
                .upcoming_bytes = panel_bytes * size / count});
      StoreSums(to, sums.data(), first, size, column, width);
    }
  }
}

NarrowMatrix::NarrowMatrix(Arithmetic arithmetic, ConstantPtr weights, int column_axis)
    : arithmetic_(arithmetic),
      weights_(std::move(weights)),
      by_column_(column_axis == 0),
      columns_(weights_->shape()[column_axis]),
      channels_(weights_->shape()[1 - column_axis]),
      // Levels are stored in whole words, whatever they are widened to.
      padded_channels_(RoundUp(channels_, IsInteger(terms()) ? 4 : TermsInWord(terms()))),
      taps_(weights_->shape().size() / (columns_ * channels_)),
      depth_(taps_ * pixel_words()) {
  if (IsInteger(terms()) && depth_ < kLeastWordsForTiles) arithmetic_.tiles = nullptr;
  if (arithmetic_.tiles != nullptr) depth_ = RoundUp(depth_, kTileSide);
}

std::optional<Arithmetic> NarrowMatrix::ForWeights(const Constant& weights, int column_axis) {
  const Constant::Scaling* scaling = weights.scaling();
  if (scaling == nullptr || weights.shape().size() < kLeastWeightsToKeepNarrow ||
      (scaling->factors.size() > 1 && scaling->axis != column_axis)) {
    return std::nullopt;
  }
  if (scaling->stored->dtype() == DataType::kInt8) return Arithmetic{Terms::kFloatByInt8};
  if (scaling->stored->dtype() == DataType::kFloat16) return Arithmetic{Terms::kFloatByFloat16};
  return std::nullopt;
}

std::optional<Arithmetic> NarrowMatrix::ForFloats(const Settings& settings, const Constant& weights,
                                                  int column_axis) {
  const std::optional<Arithmetic> as_stored = ForWeights(weights, column_axis);
  const bool is_deep =
      weights.shape().size() / weights.shape()[column_axis] >= kLeastDepthForNarrowFloats;
  const bool is_smaller = as_stored && as_stored->terms == Terms::kFloatByInt8;
  return settings.floats && is_deep && !is_smaller ? settings.floats : as_stored;
}

const NarrowPanels& NarrowMatrix::Get(runtime::KernelContext& op) const {
  if (has_panels_.load(std::memory_order_acquire)) return panels_;
  const platform::ForkGuard guard;
  const std::scoped_lock lock(mutex_);
  if (has_panels_) return panels_;
  Arithmetic arithmetic = arithmetic_;
  if (terms() == Terms::kFloatByInt8 && channels_ % 2 == 0 &&
      *fits_four_bits_.Get(op, 1, [&](float* fits) { *fits = FitsFourBits(op.pool()) ? 1 : 0; }) !=
          0) {
    arithmetic.terms = Terms::kFloatByInt4;
  }
  // The scales, the starts and the panels.
  const int64_t padded = Padded(columns_);
  const int64_t bytes = CheckedMul(padded, ColumnBytes(arithmetic.terms, depth_));
  const int64_t header = RoundUp(2 * padded, kCacheLine);
  const float* packed = packed_.Get(op, header + CeilDiv(bytes, 4), [&](float* floats) {
    std::vector<int32_t> starts(padded);
    auto* weights = reinterpret_cast<uint8_t*>(floats + header);
    std::fill_n(weights, bytes, 0);
    Pack(op.pool(), arithmetic.terms, weights, starts.data());
    std::memcpy(floats + padded, starts.data(), padded * sizeof(int32_t));
    if (IsInteger(terms()) || TakesFloats(terms())) {
      std::ranges::copy(PaddedScales(*weights_, columns_), floats);
    } else {
      std::fill_n(floats, padded, 1);
    }
  });
  const auto* weights = reinterpret_cast<const uint8_t*>(packed + header);
  panels_ = {arithmetic, columns_, depth_, weights, packed + padded, packed};
  has_panels_ = true;
  return panels_;
}

bool NarrowMatrix::FitsFourBits(ThreadPool& pool) const {
  const Constant& levels = *weights_->scaling()->stored;
  const int64_t row_size = levels.shape().size() / levels.shape()[0];
  std::atomic<bool> fits = true;
  const auto check = [&](const Strip& strip) {
    const std::span stored(strip.data<int8_t>(), strip.count * row_size);
    if (std::ranges::any_of(stored, [](int8_t level) { return level < -8 || level > 7; })) {
      fits = false;
    }
  };
  // Most matrices that do not fit show it at once.
  const int64_t start = std::min(CeilDiv(kStripElements, row_size), levels.shape()[0]);
  if (levels.has_cheap_parts()) ForEachStrip(pool, levels, std::array{int64_t{0}, start}, check);
  if (fits) ForEachStrip(pool, levels, 1, check);
  return fits;
}

void NarrowMatrix::Pack(ThreadPool& pool, Terms terms, uint8_t* panels, int32_t* starts) const {
  const bool converts = terms == Terms::kBFloat16 || terms == Terms::kFloat16;
  const Constant& source = converts ? *weights_ : *weights_->scaling()->stored;
  const int64_t full_width = NarrowPanelWidth(arithmetic_);
  const int64_t padded = Padded(columns_);
  const int64_t column_bytes = ColumnBytes(terms, depth_);
  // A column has `group` terms in each row of its panel, and those take `group_bytes`.
  const int group_shift = terms == Terms::kInt8          ? 2
                          : terms == Terms::kFloatByInt4 ? 1
                                                         : TermsInWord(terms) - 1;
  const int64_t group_mask = (1 << group_shift) - 1;
  const int64_t group_bytes = (WeightBits(terms) << group_shift) / 8;
  const int64_t row_size = source.shape().size() / source.shape()[0];

  // Calls put(group, place in the group, column, index in the strip) for each element.
  const auto scatter = [&](int64_t first, int64_t count, const auto& put) {
    const Columns columns = by_column_ ? Columns{first, first + count} : Columns{0, columns_};
    const Columns channels = by_column_ ? Columns{0, channels_} : Columns{first, first + count};
    const int64_t channel_step = by_column_ ? taps_ : row_size;
    for (int64_t column = columns.first; column < columns.last; ++column) {
      const int64_t panel = column / full_width * full_width;
      const int64_t row_bytes = std::min(full_width, padded - panel) * group_bytes;
      uint8_t* top = panels + panel * column_bytes + (column - panel) * group_bytes;
      for (int64_t tap = 0; tap < taps_; ++tap) {
        int64_t at = (column - columns.first) * (by_column_ ? row_size : 1) + tap;
        const int64_t base = tap * padded_channels_;
        for (int64_t term = base + channels.first; term < base + channels.last; ++term) {
          put(top + (term >> group_shift) * row_bytes, term & group_mask, column, at);
          at += channel_step;
        }
      }
    }
  };
  // Strips of rows add to the same columns, so each thread has its own starts.
  std::vector<int32_t> thread_starts(IsInteger(terms) ? pool.size() * padded : 0);
  // No byte is shared between two strips, and as a rule no cache line.
  ForEachStrip(pool, source, by_column_ ? kCacheLine : 4, [&](const Strip& strip) {
    const int64_t first = strip.first;
    const int64_t count = strip.count;
    Buffer& converted = strip.scratch;
    const auto* levels = strip.data<int8_t>();
    const auto* halves = strip.data<uint16_t>();
    if (converts) {
      converted.Reserve((count * row_size + 2 * kCacheLine) * sizeof(uint16_t));
      NarrowFloats(terms, strip.data<float>(), count * row_size, converted.data<float>());
      halves = converted.data<uint16_t>();
    }
    if (WeightBits(terms) == 16) {
      scatter(first, count, [&](uint8_t* group, int64_t place, int64_t /*column*/, int64_t at) {
        std::memcpy(group + 2 * place, halves + at, 2);
      });
    } else if (terms == Terms::kFloatByInt4) {
      scatter(first, count, [&](uint8_t* group, int64_t place, int64_t /*column*/, int64_t at) {
        *group |= (levels[at] & 15) << (4 * place);
      });
    } else if (IsInteger(terms)) {
      int32_t* own = &thread_starts[strip.thread * padded];
      scatter(first, count, [&](uint8_t* group, int64_t place, int64_t column, int64_t at) {
        group[place] = levels[at];
        // The start takes back what the offset of the left-hand levels adds.
        own[column] -= kZeroLevel * levels[at];
      });
    } else {
      scatter(first, count, [&](uint8_t* group, int64_t place, int64_t /*column*/, int64_t at) {
        group[place] = levels[at];
      });
    }
  });
  for (int64_t i = 0; i < std::ssize(thread_starts); ++i) starts[i % padded] += thread_starts[i];
}

std::vector<float> PaddedScales(const Constant& weights, int64_t columns) {
  std::vector<float> scales = weights.scaling()->factors;
  scales.resize(columns, scales[0]);
  scales.resize(Padded(columns));
  return scales;
}

}  // namespace oarlock::simd
