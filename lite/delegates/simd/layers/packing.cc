#include "lite/delegates/simd/layers/packing.h"

#include <algorithm>

#include "lite/delegates/simd/kernels/pixels.h"

namespace oarlock::simd {

int64_t Padded(int64_t count) { return RoundUp(count, VectorLanes()); }

Buffer ReadFloats(const Constant& constant) {
  Buffer floats(constant.byte_size());
  constant.CopyTo(floats.data());
  return floats;
}

std::vector<float> PaddedParts(const Constant* constant, int64_t groups, int64_t part_size) {
  const int64_t padded = Padded(part_size);
  std::vector<float> parts(groups * padded);
  if (constant == nullptr) return parts;
  const std::vector<float> values = constant->ToFloats();
  for (int64_t group = 0; group < groups; ++group) {
    std::copy_n(&values[group * part_size], part_size, &parts[group * padded]);
  }
  return parts;
}

void PackMatrix(const float* matrix, int64_t depth, int64_t columns, float* packed) {
  // A few rows at a time, so that the matrix is read nearly in order.
  constexpr int64_t kRows = 32;
  for (int64_t row = 0; row < depth; row += kRows) {
    const int64_t rows = std::min(kRows, depth - row);
    ForEachPanel(columns, [&](int64_t column, int64_t width, int64_t used) {
      float* part = packed + column * depth + row * width;
      if (used < width) std::fill_n(part, rows * width, 0);
      CopyRuns(matrix + row * columns + column, nullptr, columns, part, width, rows, used);
    });
  }
}

void PackTransposed(const float* matrix, int64_t depth, int64_t columns, float* packed) {
  ForEachPanel(columns, [&](int64_t column, int64_t /*width*/, int64_t used) {
    PackFilterPanel(matrix + column * depth, depth, 1, used, nullptr, packed + column * depth);
  });
}

void PackFilterPanel(const float* filters, int64_t channels, int64_t taps, int64_t columns,
                     float* scratch, float* panel) {
  const int64_t depth = channels * taps;
  const int64_t width = Padded(columns);
  float* transposed = taps == 1 ? panel : scratch;
  if (columns < width) std::fill_n(transposed, depth * width, 0);
  Transpose(filters, depth, transposed, width, columns, depth);
  for (int64_t tap = 0; taps > 1 && tap < taps; ++tap) {
    CopyRuns(scratch + tap * width, nullptr, taps * width, panel + tap * channels * width, width,
             channels, width);
  }
}

Columns ShareOfColumns(int64_t columns, int64_t part, int64_t parts) {
  if (parts == 1) return {0, columns};
  // A panel belongs to the part that holds its middle.
  Columns share{columns, columns};
  ForEachPanel(columns, [&](int64_t column, int64_t /*width*/, int64_t used) {
    const int64_t owner = (column + used / 2) * parts / columns;
    if (owner >= part) share.first = std::min(share.first, column);
    if (owner > part) share.last = std::min(share.last, column);
  });
  return share;
}

}  // namespace oarlock::simd
