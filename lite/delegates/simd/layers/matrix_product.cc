#include "lite/delegates/simd/layers/matrix_product.h"

#include <array>
#include <cstring>
#include <utility>

#include "lite/core/cancellation.h"
#include "lite/delegates/simd/layers/operator.h"

namespace oarlock::simd {
namespace {

void FindRows(const MatrixProduct& product, int64_t first, std::span<const float*> starts) {
  std::array<int64_t, kMostProductRows> offsets;
  const Loops* loops = product.row_offsets;
  if (loops != nullptr) loops->Offsets(first, std::ssize(starts), offsets.data());
  for (int64_t i = 0; i < std::ssize(starts); ++i)
    starts[i] = product.left + (loops != nullptr ? offsets[i] : (first + i) * product.depth);
}

int64_t RowsAtOnce(int64_t rows) {
  return RoundUp(CeilDiv(rows, CeilDiv(rows, kMostProductRows)), 8);
}

// A product with narrow weights. It converts some rows of the left-hand matrix at a time.
class NarrowProduct {
 public:
  explicit NarrowProduct(const MatrixProduct& product)
      : product_(product),
        terms_(product.narrow->arithmetic.terms),
        words_(IsInteger(terms_) ? RoundUp(product.depth, 4) / TermsInWord(terms_)
                                 : CeilDiv(product.depth, TermsInWord(terms_))),
        // An odd number of cache lines, so that the rows fall into different sets.
        stride_(RoundUp(words_ + 1, 2 * kCacheLine) + kCacheLine),
        most_rows_(
            std::min(std::clamp(product.most_left / stride_ / 96 * 96, int64_t{48}, int64_t{192}),
                     RoundUp(product.rows, 8))) {}

  // The converted rows, one row of levels, and what the panels need.
  int64_t scratch_size() const {
    return TakesFloats(terms_)
               ? 0
               : (most_rows_ + 1) * stride_ + 2 * kTileSide * product_.narrow->depth;
  }

  void Run(int64_t first_row, int64_t row_count, Columns share, float* scratch) const {
    const MatrixProduct& p = product_;
    const NarrowSink to{.sink = p.sink,
                        .out_stride = p.columns + p.out_gap,
                        .residual_stride = p.columns + p.out_gap,
                        .factor = p.levels != nullptr ? p.levels->step : 1,
                        .bias = p.bias};
    float* spare = TakesFloats(terms_) ? nullptr : scratch + most_rows_ * stride_;
    std::array<const float*, kMostProductRows> starts;
    for (const int64_t end = first_row + row_count; first_row < end && !ShouldStop();
         first_row += most_rows_) {
      const int64_t count = std::min(most_rows_, end - first_row);
      FindRows(p, first_row, std::span(starts).first(count));
      for (int64_t i = 0; spare != nullptr && i < count; ++i) {
        Convert(starts[i], scratch + i * stride_, spare);
        starts[i] = scratch + i * stride_;
      }
      constexpr int64_t kOnlyRun = 0;
      p.narrow->Multiply(std::span(starts).first(count), {&kOnlyRun, 1}, words_, share,
                         to.At(first_row), spare != nullptr ? spare + stride_ : nullptr);
    }
  }

 private:
  void Convert(const float* row, float* words, float* spare) const {
    const int64_t depth = product_.depth;
    if (IsInteger(terms_)) {
      auto* levels = reinterpret_cast<uint8_t*>(terms_ == Terms::kInt8 ? words : spare);
      FloatsToLevels(product_.levels->store, row, depth, levels);
      if (terms_ == Terms::kInt16) WidenLevels(levels, 2 * words_, words);
    } else {
      NarrowFloats(terms_, row, depth, words);
      // The half of a word that is left over might be NaN.
      std::memset(reinterpret_cast<uint8_t*>(words) + 2 * depth, 0, 2);
    }
  }

  const MatrixProduct& product_;
  Terms terms_;
  int64_t words_;  // Of a row.
  int64_t stride_;
  int64_t most_rows_;
};

}  // namespace

void MatrixProduct::Run(int64_t first_row, int64_t row_count, Columns share) const {
  if (row_count == 0) return;
  if (narrow != nullptr) return NarrowProduct(*this).Run(first_row, row_count, share, nullptr);
  const int64_t step = RowsAtOnce(row_count);
  // A shallower part would spend too long on loading and storing its sums.
  constexpr int64_t kLeastDepth = 128;
  const int64_t most_depth = most_left / (usual_rows > 0 ? RowsAtOnce(usual_rows) : step);
  const int64_t parts = CeilDiv(depth, std::max(most_depth, kLeastDepth));
  const int64_t out_stride = columns + out_gap;
  std::array<const float*, kMostProductRows> starts;
  for (const int64_t end = first_row + row_count; first_row < end; first_row += step) {
    const int64_t count = std::min(step, end - first_row);
    FindRows(*this, first_row, std::span(starts).first(count));
    const Sink last = sink.At(first_row * out_stride);
    PrefetchRange upcoming = next_left;
    if (first_row + step < end && row_offsets == nullptr) {
      upcoming = RangeOf(left + (first_row + step) * depth,
                         std::min(step, end - first_row - step) * depth);
    }
    // It must not push the rows at hand out of the cache.
    const bool has_room =
        std::cmp_less(count * depth + (upcoming.end - upcoming.next) / sizeof(float), most_left);
    for (int64_t part = 0; part < parts; ++part) {
      if (ShouldStop()) return;
      const int64_t run = depth * part / parts;
      RunGemm({.rows = std::span(starts).first(count),
               .runs = {&run, 1},
               .run_length = depth * (part + 1) / parts - run,
               .packed = packed,
               .bias = accumulates || part > 0 ? nullptr : bias,
               .columns = columns,
               .first_column = share.first,
               .last_column = share.last,
               .sink = part + 1 == parts ? last : Sink{last.out},
               .out_stride = out_stride,
               .prefetch = {&upcoming, has_room ? 1U : 0U},
               .packed_depth = std::max(packed_depth, depth),
               .first_depth = first_depth + run,
               .accumulates = accumulates || part > 0});
    }
  }
}

void MatrixProduct::RunOnPool(runtime::KernelContext& op) const {
  if (rows == 0 || columns == 0) return;
  // Whole tiles are faster, unless they leave the threads with unequal parts.
  const int64_t row_step = rows >= 4 * kGemmRowStep * op.pool().size() ? kGemmRowStep : 4;
  const LayerWork work{
      .rows = {rows, rows, row_step},
      .band = kMostProductRows / 2,
      .channels = columns,
      .panel = PanelWidth(columns, VectorLanes()),
      .split = ChannelSplit::kOwnWay,
      .pixel_cost = static_cast<double>(Padded(columns)) * static_cast<double>(depth + kStoreCost),
      .repeated_pixel_cost = narrow != nullptr ? 4 * static_cast<double>(depth) : 0,
      .weights = depth * columns,
      .in_pixel_size = depth,
      .out_pixel_size = columns};
  Cut cut;
  if (op.pool().size() > 1) CutLayers(op.pool(), {&work, 1}, 1, {&cut, 1});
  const auto scratch =
      op.ThreadScratch<float>(narrow != nullptr ? NarrowProduct(*this).scratch_size() : 0);
  const Tasks tasks(cut, rows, 1, row_step, work.band);
  op.pool().ForStretches(tasks.for_image(), cut.threads, [&](Stretch& stretch) {
    do {
      const RowRange own = tasks.RowsOf(stretch.index());
      const int64_t part = tasks.PartOf(stretch.index());
      if (narrow != nullptr) {
        NarrowProduct(*this).Run(own.begin, own.size(), narrow->Share(part, cut.parts),
                                 scratch[stretch.thread()]);
      } else {
        Run(own.begin, own.size(), ShareOfColumns(columns, part, cut.parts));
      }
    } while (stretch.Advance());
  });
}

}  // namespace oarlock::simd
