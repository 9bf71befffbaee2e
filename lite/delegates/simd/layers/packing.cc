#include "lite/delegates/simd/layers/packing.h"

#include <algorithm>
#include <array>

#include "lite/delegates/simd/kernels/pixels.h"
#include "lite/delegates/simd/layers/strips.h"
#include "model_parser/platform/fork.h"

namespace oarlock::simd {
namespace {

// A matrix is packed a few rows at a time, so that it is read nearly in order.
constexpr int64_t kStripRows = 32;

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

void Packed::Make(runtime::KernelContext& op, int64_t count,
                  const std::function<void(float*)>& fill) const {
  const platform::ForkGuard guard;
  const std::scoped_lock lock(mutex_);
  if (ready_) return;
  const int64_t size = CheckedMul(count, sizeof(float));
  floats_ = slot_.Find(size);
  if (floats_ == nullptr) {
    const std::shared_ptr<void> made = op.AllocateWeights(size);
    fill(static_cast<float*>(made.get()));
    slot_.Fill(made, size);
    floats_ = made;
  }
  ready_ = true;
}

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

void PackWeights(ThreadPool& pool, const Constant& matrix, bool transposed, float* packed) {
  if (transposed) return PackFilters(pool, matrix, 1, packed);
  const int64_t depth = matrix.shape()[0];
  const int64_t columns = matrix.shape()[1];
  ForEachStrip(pool, matrix, kStripRows / 2, [&](const Strip& strip) {
    PackStrip({strip.data<float>(), strip.count, columns, columns, 1}, strip.first, depth,
              {0, columns}, packed);
  });
}

void PackFilters(ThreadPool& pool, const Constant& filter, int64_t groups, float* packed) {
  const Shape& shape = filter.shape();
  const int64_t taps = shape.Product(2, shape.rank());
  const int64_t depth = shape[1] * taps;
  const int64_t group_width = Padded(shape[0] / groups);
  ForEachFilterPanel(pool, filter, groups, [&](const FilterPanel& panel) {
    if (taps > 1) panel.scratch.Reserve(depth * panel.width * sizeof(float));
    PackFilterPanel(panel.filters, shape[1], taps, panel.used, panel.scratch.data<float>(),
                    packed + (panel.group * group_width + panel.column) * depth);
  });
}

void PackByVector(const Constant& filter, std::span<const float> bias, float* packed) {
  const Buffer filters = ReadFloats(filter);
  const int64_t channels = filter.shape()[0];
  const int64_t taps = filter.shape().Product(1, 4);
  const int64_t lanes = VectorLanes();
  for (int64_t c = 0; c < channels; c += lanes) {
    float* block = std::copy_n(&bias[c], lanes, packed + c * (1 + taps));
    PackPanel({filters.data<float>() + c * taps, taps, std::min(lanes, channels - c), 1, taps},
              lanes, block);
  }
}

void PairRows(const float* first, const float* second, int64_t length, float* out) {
  std::array<float, 96> pairs;
  for (int64_t i = 0; i < length; ++i) {
    pairs[2 * i] = first[i];
    pairs[2 * i + 1] = second[i];
  }
  std::copy_n(pairs.data(), 2 * length, out);
}

void PairLastPanel(int64_t depth, int64_t columns, float* packed) {
  ForEachPanel(columns, [&](int64_t column, int64_t width, int64_t used) {
    if (used == width) return;
    float* panel = packed + column * depth;
    const int64_t length = width - VectorLanes() / 2;
    for (int64_t row = 0; row < depth; row += 2) {
      PairRows(panel + row * width, panel + (row + 1) * width, length, panel + row * length);
    }
  });
}

void ForEachFilterPanel(ThreadPool& pool, const Constant& filter, int64_t groups,
                        const std::function<void(const FilterPanel&)>& visit) {
  const int64_t columns = filter.shape()[0] / groups;
  const int64_t depth = filter.shape().Product(1, filter.shape().rank());
  std::vector<int64_t> bounds = {0};
  for (int64_t first = 0; first < groups * columns; first += columns) {
    ForEachPanel(columns, [&](int64_t column, int64_t /*width*/, int64_t /*used*/) {
      if ((first + column - bounds.back()) * depth >= kStripElements) {
        bounds.push_back(first + column);
      }
    });
  }
  bounds.push_back(groups * columns);
  const int lanes = VectorLanes();
  ForEachStrip(pool, filter, bounds, [&](const Strip& strip) {
    for (int64_t done = 0; done < strip.count;) {
      const int64_t column = (strip.first + done) % columns;
      const int64_t width = PanelWidth(columns - column, lanes);
      const int64_t used = std::min(width, columns - column);
      visit({strip.data<float>() + done * depth, (strip.first + done) / columns, column, width,
             used, strip.scratch});
      done += used;
    }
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
