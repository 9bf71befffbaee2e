#include "lite/ops/common/window.h"

#include <algorithm>

#include "lite/ops/common/layout.h"

namespace oarlock::ops {
namespace {

PaddingAlgorithm ReadPaddingAlgorithm(ir::DictionaryAttribute attrs) {
  const std::string_view name = attrs.GetAttr<std::string>("padding_algorithm", "");
  if (name.empty() || name == "EXPLICIT") return PaddingAlgorithm::kExplicit;
  if (name == "SAME") return PaddingAlgorithm::kSame;
  if (name == "VALID") return PaddingAlgorithm::kValid;
  Unsupported("the padding_algorithm {} is not known", name);
}

int64_t CeilDiv(int64_t a, int64_t b) { return a <= 0 ? 0 : (a + b - 1) / b; }

// Calls `visit(column, plane, count)` for each stretch of the column matrix that lies inside the
// input: `count` elements in a row from `column`, which are w.stride apart from `plane`.
template <typename Visit>
void ForEachStretch(const WindowGeometry& g, int64_t channels, Rows rows, Visit visit) {
  for (int64_t tap = 0; tap < g.taps(); ++tap) {
    const int64_t left = g.w.Source(0, tap % g.w.kernel);
    const int64_t first = CeilDiv(-left, g.w.stride);
    const int64_t last = std::min(CeilDiv(g.w.in - left, g.w.stride), g.w.out);
    if (first >= last) continue;
    for (int64_t row = 0; row < rows.count; ++row) {
      const int64_t z = g.d.Source((rows.first + row) / g.h.out, tap / g.w.kernel / g.h.kernel);
      const int64_t y = g.h.Source((rows.first + row) % g.h.out, tap / g.w.kernel % g.h.kernel);
      if (z < 0 || z >= g.d.in || y < 0 || y >= g.h.in) continue;
      for (int64_t c = 0; c < channels; ++c) {
        visit(((c * g.taps() + tap) * rows.count + row) * g.w.out + first,
              ((c * g.d.in + z) * g.h.in + y) * g.w.in + left + first * g.w.stride, last - first);
      }
    }
  }
}

}  // namespace

void WindowAxis::CountWindows(bool ceil_mode) {
  out = (in + pad_begin + pad_end - extent() + (ceil_mode ? stride - 1 : 0)) / stride + 1;
  Require(out > 0, "a window of {} does not fit a dimension of {} padded by {} and {}", extent(),
          in, pad_begin, pad_end);
}

Shape WindowGeometry::OutputShape() const {
  if (rank == 2) return {batch, out_channels, h.out, w.out};
  return {batch, out_channels, d.out, h.out, w.out};
}

Shape ReadSizes(ir::DictionaryAttribute attrs, std::string_view name, int count, int64_t least) {
  const Ints values = attrs.GetAttr<std::vector<int64_t>>(name, {});
  for (const int64_t value : values) RequireSize(value, least, name);
  if (values.size() <= 1) return Shape::Filled(count, values.empty() ? least : values[0]);
  Require(std::ssize(values) == count, "{} must hold {} values, not {}", name, count,
          values.size());
  return Shape(values);
}

WindowAttrs::WindowAttrs(ir::DictionaryAttribute attrs, int spatial_rank)
    : rank(spatial_rank),
      strides(ReadSizes(attrs, "strides", rank, 1)),
      dilations(ReadSizes(attrs, "dilations", rank, 1)),
      pads_begin(Shape::Filled(rank, 0)),
      pads_end(pads_begin),
      padding_algorithm(ReadPaddingAlgorithm(attrs)),
      channels_last(IsChannelsLast(attrs, "data_format")) {
  if (padding_algorithm != PaddingAlgorithm::kExplicit) return;
  const int per_axis =
      std::ssize(attrs.GetAttr<std::vector<int64_t>>("paddings", {})) > rank ? 2 : 1;
  const Shape pads = ReadSizes(attrs, "paddings", per_axis * rank, 0);
  for (int64_t i = 0; i < rank; ++i) {
    pads_begin[i] = pads[per_axis * i];
    pads_end[i] = pads[per_axis * (i + 1) - 1];
  }
}

WindowGeometry WindowAttrs::Place(const Shape& input, const Shape& kernel) const {
  Require(input.rank() == rank + 2, "the input must have rank {}, but its shape is {}", rank + 2,
          input);
  WindowGeometry geometry{.rank = rank, .batch = input[0], .in_channels = input[1]};
  for (int i = 0; i < rank; ++i) {
    WindowAxis& axis = geometry.axis(i);
    axis = {.in = CheckedSize(input[i + 2], 1, "a dimension of the input"),
            .kernel = CheckedSize(kernel[i], 1, "a dimension of the window"),
            .stride = strides[i],
            .dilation = dilations[i],
            .pad_begin = pads_begin[i],
            .pad_end = pads_end[i]};
    if (padding_algorithm == PaddingAlgorithm::kSame) {
      const int64_t covered = (CeilDiv(axis.in, axis.stride) - 1) * axis.stride + axis.kernel;
      const int64_t total = std::max<int64_t>(covered - axis.in, 0);
      axis.pad_begin = total / 2;
      axis.pad_end = total - axis.pad_begin;
      axis.dilation = 1;  // As in Paddle.
    }
    RequireSize(axis.extent(), 1, "the dilated window");
  }
  return geometry;
}

template <typename T>
void GatherColumns(const WindowGeometry& geometry, const T* planes, int64_t channels, Rows rows,
                   T* columns) {
  std::fill_n(columns, channels * geometry.taps() * rows.count * geometry.w.out, T{0});
  const int64_t stride = geometry.w.stride;
  ForEachStretch(geometry, channels, rows, [&](int64_t column, int64_t plane, int64_t count) {
    if (stride == 1) {
      std::copy_n(planes + plane, count, columns + column);
    } else {
      for (int64_t i = 0; i < count; ++i) columns[column + i] = planes[plane + i * stride];
    }
  });
}

template <typename T>
void ScatterColumns(const WindowGeometry& geometry, const T* columns, int64_t channels, Rows rows,
                    T* planes) {
  const int64_t stride = geometry.w.stride;
  ForEachStretch(geometry, channels, rows, [&](int64_t column, int64_t plane, int64_t count) {
    for (int64_t i = 0; i < count; ++i) planes[plane + i * stride] += columns[column + i];
  });
}

template void GatherColumns(const WindowGeometry&, const float*, int64_t, Rows, float*);
template void GatherColumns(const WindowGeometry&, const double*, int64_t, Rows, double*);
template void ScatterColumns(const WindowGeometry&, const float*, int64_t, Rows, float*);
template void ScatterColumns(const WindowGeometry&, const double*, int64_t, Rows, double*);

}  // namespace oarlock::ops
