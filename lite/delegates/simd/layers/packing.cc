#include "lite/delegates/simd/layers/packing.h"

#include <algorithm>

#include "lite/delegates/simd/kernels/pixels.h"

namespace oarlock::simd {
namespace {

// A matrix is packed a few rows at a time, so that it is read nearly in order.
constexpr int64_t kStripRows = 32;
constexpr int64_t kStripFloats = 32768;

// Packs the rows from `first_row` on of a matrix that has `depth`.
void PackStrip(const Matrix& strip, int64_t first_row, int64_t depth, Columns share,
               float* packed) {
  const int lanes = VectorLanes();
  for (int64_t column = share.first, width = 0; column < share.last; column += width) {
    width = PanelWidth(strip.columns - column, lanes);
    Matrix part = strip;
    part.data += column * strip.column_step;
    part.columns = std::min(width, strip.columns - column);
    PackPanel(part, width, packed + column * depth + first_row * width);
  }
}

}  // namespace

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

void PackPanel(const Matrix& matrix, int64_t width, float* panel) {
  if (matrix.columns < width) std::fill_n(panel, matrix.rows * width, 0);
  if (matrix.column_step == 1) {
    CopyRuns(matrix.data, nullptr, matrix.row_step, panel, width, matrix.rows, matrix.columns);
  } else {
    Transpose(matrix.data, matrix.column_step, panel, width, matrix.columns, matrix.rows);
  }
}

void PackMatrix(const Matrix& matrix, Columns share, float* packed) {
  const int64_t step = matrix.column_step == 1 ? kStripRows : matrix.rows;
  for (int64_t row = 0; row < matrix.rows; row += step) {
    Matrix strip = matrix;
    strip.data += row * matrix.row_step;
    strip.rows = std::min(step, matrix.rows - row);
    PackStrip(strip, row, matrix.rows, share, packed);
  }
}

void PackWeights(const Constant& matrix, bool transposed, float* packed) {
  const int64_t depth = matrix.shape()[transposed ? 1 : 0];
  const int64_t columns = matrix.shape()[transposed ? 0 : 1];
  if (!matrix.has_cheap_parts() || matrix.shape().size() <= kStripFloats) {
    const Buffer whole = ReadFloats(matrix);
    const Matrix stored{whole.data<float>(), matrix.shape()[0], matrix.shape()[1],
                        matrix.shape()[1], 1};
    return PackMatrix(transposed ? stored.Transposed() : stored, {0, columns}, packed);
  }
  Buffer strip;
  const auto read = [&](int64_t first, int64_t count) {
    strip.Reserve(count * sizeof(float));
    matrix.CopyPart(first * sizeof(float), count * sizeof(float), strip.data());
    return strip.data<float>();
  };
  if (transposed) {
    return ForEachPanel(columns, [&](int64_t column, int64_t width, int64_t used) {
      PackPanel({read(column * depth, used * depth), depth, used, 1, depth}, width,
                packed + column * depth);
    });
  }
  const int64_t step = std::max(kStripRows / 2, kStripFloats / columns);
  for (int64_t row = 0; row < depth; row += step) {
    const int64_t rows = std::min(step, depth - row);
    PackStrip({read(row * columns, rows * columns), rows, columns, columns, 1}, row, depth,
              {0, columns}, packed);
  }
}

void PackFilters(const Constant& filter, int64_t groups, float* packed) {
  const Buffer filters = ReadFloats(filter);
  const int64_t columns = filter.shape()[0] / groups;
  const int64_t channels = filter.shape()[1];
  const int64_t depth = filter.shape().Product(1, 4);
  const Buffer scratch(depth * 3 * VectorLanes() * sizeof(float));
  for (int64_t group = 0; group < groups; ++group) {
    ForEachPanel(columns, [&](int64_t column, int64_t /*width*/, int64_t used) {
      PackFilterPanel(filters.data<float>() + (group * columns + column) * depth, channels,
                      depth / channels, used, scratch.data<float>(),
                      packed + (group * Padded(columns) + column) * depth);
    });
  }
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
