#include "lite/delegates/simd/layers/matrix_product.h"

#include <array>

#include "lite/core/cancellation.h"
#include "lite/delegates/simd/layers/operator.h"

namespace oarlock::simd {

void MatrixProduct::Run(int64_t first_row, int64_t row_count, Columns share) const {
  // Enough rows to hide the fetch of each panel, and few enough for an array on the stack.
  constexpr int64_t kMostRows = 6 * kGemmRowStep;
  std::array<const float*, kMostRows> starts;
  const int64_t run = 0;
  for (const int64_t end = first_row + row_count; first_row < end; first_row += kMostRows) {
    if (ShouldStop()) return;
    const int64_t count = std::min(kMostRows, end - first_row);
    for (int64_t i = 0; i < count; ++i) starts[i] = left + (first_row + i) * depth;
    RunGemm({.rows = std::span(starts).first(count),
             .runs = {&run, 1},
             .run_length = depth,
             .packed = packed,
             .bias = bias,
             .columns = columns,
             .first_column = share.first,
             .last_column = share.last,
             .sink = sink.At(first_row * columns),
             .out_stride = columns});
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
