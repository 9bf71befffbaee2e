#include "lite/delegates/simd/layers/matrix_product.h"

#include <array>
#include <utility>

#include "lite/core/cancellation.h"
#include "lite/delegates/simd/layers/operator.h"

namespace oarlock::simd {

void MatrixProduct::Run(int64_t first_row, int64_t row_count, Columns share) const {
  if (row_count == 0) return;
  const int64_t step = RoundUp(CeilDiv(row_count, CeilDiv(row_count, kMostProductRows)), 8);
  // A shallower part would spend too long on loading and storing its sums.
  constexpr int64_t kLeastDepth = 128;
  const int64_t parts = CeilDiv(depth, std::max(most_left / step, kLeastDepth));
  const int64_t out_stride = columns + out_gap;
  std::array<const float*, kMostProductRows> starts;
  std::array<int64_t, kMostProductRows> offsets;
  for (const int64_t end = first_row + row_count; first_row < end; first_row += step) {
    const int64_t count = std::min(step, end - first_row);
    if (row_offsets != nullptr) row_offsets->Offsets(first_row, count, offsets.data());
    for (int64_t i = 0; i < count; ++i)
      starts[i] = left + (row_offsets != nullptr ? offsets[i] : (first_row + i) * depth);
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
  // Fetching a weight costs as much as using it a few times.
  const int64_t tasks = TaskCount(op, (rows + 4) * columns * std::min<int64_t>(depth, 4096));
  if (rows < columns) {
    const int64_t parts = std::min<int64_t>(tasks, op.pool().size());
    op.pool().For(parts, [&](int64_t part, int /*thread*/) {
      Run(0, rows, ShareOfColumns(columns, part, parts));
    });
    return;
  }
  const int64_t step = RoundUp(CeilDiv(rows, tasks), kGemmRowStep / 2);
  op.pool().For(CeilDiv(rows, step), [&](int64_t task, int /*thread*/) {
    Run(task * step, std::min(step, rows - task * step), {0, columns});
  });
}

}  // namespace oarlock::simd
