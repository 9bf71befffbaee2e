#include "lite/ops/layers/conv.h"

#include <algorithm>

#include "lite/ops/common/layout.h"
#include "lite/ops/common/matrix_product.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

WindowGeometry PlaceFilter(const ConvAttrs& attrs, const Shape& input, const Shape& filter) {
  Require(filter.rank() == attrs.rank + 2 && filter.size() > 0,
          "the filter must have rank {} and hold values, but its shape is {}", attrs.rank + 2,
          filter);
  Require(filter[0] % attrs.groups == 0, "the filter {} does not divide into {} groups", filter,
          attrs.groups);
  return attrs.Place(input, filter.Slice(2, filter.rank()));
}

template <typename T>
void FillWithBias(const WindowGeometry& g, const T* bias, T* out) {
  for (int64_t plane = 0; plane < g.batch * g.out_channels; ++plane) {
    out = std::fill_n(out, g.out_plane(), bias != nullptr ? bias[plane % g.out_channels] : T{0});
  }
}

// Calls `visit(rows, columns)` for runs of output rows short enough that their column matrix, of
// `depth` rows, stays in the cache.
template <typename T, typename Visit>
void ForEachRun(OpContext& op, const WindowGeometry& g, int64_t depth, Visit visit) {
  constexpr int64_t kCachedValues = 32768;
  const int64_t total = g.d.out * g.h.out;
  const int64_t row_values = CheckedMul(depth, g.w.out);
  const int64_t step = std::clamp<int64_t>(kCachedValues / row_values, 1, total);
  T* columns = op.Scratch<T>(step * row_values).data();
  for (int64_t first = 0; first < total; first += step) {
    visit(Rows{first, std::min(step, total - first)}, columns);
  }
}

template <typename T>
void Convolve(OpContext& op, const WindowGeometry& g, int64_t groups, const T* x, const T* filter,
              T* out) {
  const int64_t inputs = g.in_channels / groups;
  const int64_t outputs = g.out_channels / groups;
  const int64_t depth = inputs * g.taps();
  ForEachRun<T>(op, g, depth, [&](Rows rows, T* columns) {
    const int64_t width = rows.count * g.w.out;
    for (int64_t i = 0; i < g.batch * groups; ++i) {
      GatherColumns(g, x + i * inputs * g.in_plane(), inputs, rows, columns);
      AddProduct<T>({outputs, width, depth}, {filter + i % groups * outputs * depth, depth},
                    {columns, width},
                    {out + i * outputs * g.out_plane() + rows.first * g.w.out, g.out_plane()});
    }
  });
}

template <typename T>
void ConvolveTransposed(OpContext& op, WindowGeometry g, int64_t groups, const T* x,
                        const T* filter, T* out) {
  const int64_t inputs = g.in_channels / groups;
  const int64_t outputs = g.out_channels / groups;
  const int64_t depth = outputs * g.taps();
  T* weights = op.Scratch<T>(g.in_channels * depth).data();
  TransposeMatrices(filter, groups, inputs, depth, weights);
  // From here on the windows slide over the result, one for each position of `x`.
  for (int i = 0; i < g.rank; ++i) std::swap(g.axis(i).in, g.axis(i).out);
  ForEachRun<T>(op, g, depth, [&](Rows rows, T* columns) {
    const int64_t width = rows.count * g.w.out;
    for (int64_t i = 0; i < g.batch * groups; ++i) {
      std::fill_n(columns, depth * width, T{0});
      AddProduct<T>({depth, width, inputs}, {weights + i % groups * depth * inputs, inputs},
                    {x + i * inputs * g.out_plane() + rows.first * g.w.out, g.out_plane()},
                    {columns, width});
      ScatterColumns(g, columns, outputs, rows, out + i * outputs * g.in_plane());
    }
  });
}

void Convolution(OpContext& op, int rank, bool transposed) {
  const ConvAttrs attrs = op.Keep([&] {
    ConvAttrs read(op.node().attrs, rank);
    if (!op.Inputs("output_size").empty()) {
      read.output_size = Shape(IntsArgument(op, "output_size"));
      Require(read.output_size.rank() == rank, "output_size must hold {} values", rank);
    }
    return read;
  });
  const Tensor& x = op.Input("Input");
  const Tensor& filter = op.Input("Filter");
  const WindowGeometry g = (transposed ? ConvTransposeGeometry : ConvGeometry)(
      attrs, LogicalShape(x.shape, attrs.channels_last), filter.shape);
  const Tensor* bias = OptionalSizedInput(op, "Bias", g.out_channels);
  Tensor& out = op.Output("Output", x.dtype, StoredShape(g.OutputShape(), attrs.channels_last));
  if (!MustFill(op, out)) return;
  ComputeChannelsFirst(op, attrs.channels_last, x, out, [&]<typename T>(const T* from, T* to) {
    FillWithBias(g, Reals<T>(op, bias), to);
    if (transposed) {
      ConvolveTransposed(op, g, attrs.groups, from, Reals<T>(op, &filter), to);
    } else {
      Convolve(op, g, attrs.groups, from, Reals<T>(op, &filter), to);
    }
  });
}

template <int kRank, bool kTransposed>
void Conv(OpContext& op) {
  Convolution(op, kRank, kTransposed);
}

double TransposedCost(const CostContext& op) {
  return 2 * op.InputSize("Input") * op.RowSize("Filter");
}

}  // namespace

ConvAttrs::ConvAttrs(ir::DictionaryAttribute attrs, int spatial_rank)
    : WindowAttrs(attrs, spatial_rank),
      groups(CheckedSize(attrs.GetAttr<int64_t>("groups", 1), 1, "groups")),
      output_padding(ReadSizes(attrs, "output_padding", rank, 0)) {
  if (!attrs.GetAttr<std::vector<int64_t>>("output_size", {}).empty()) {
    output_size = ReadSizes(attrs, "output_size", rank, 1);
  }
}

WindowGeometry ConvGeometry(const ConvAttrs& attrs, const Shape& input, const Shape& filter) {
  WindowGeometry g = PlaceFilter(attrs, input, filter);
  const int64_t channels = CheckedMul(filter[1], attrs.groups);
  Require(g.in_channels == channels, "the input has {} channels, but the filter takes {}",
          g.in_channels, channels);
  g.out_channels = filter[0];
  for (int i = 0; i < g.rank; ++i) g.axis(i).CountWindows();
  return g;
}

WindowGeometry ConvTransposeGeometry(const ConvAttrs& attrs, const Shape& input,
                                     const Shape& filter) {
  WindowGeometry g = PlaceFilter(attrs, input, filter);
  Require(g.in_channels == filter[0], "the input has {} channels, but the filter takes {}",
          g.in_channels, filter[0]);
  g.out_channels = filter[1] * attrs.groups;
  for (int i = 0; i < g.rank; ++i) {
    WindowAxis& axis = g.axis(i);
    const int64_t least =
        (axis.in - 1) * axis.stride + axis.extent() - axis.pad_begin - axis.pad_end;
    axis.out =
        attrs.output_size.rank() > 0 ? attrs.output_size[i] : least + attrs.output_padding[i];
    const int64_t most = least + std::max(axis.stride, axis.dilation) - 1;
    Require(axis.out >= least && axis.out <= most,
            "output_size or output_padding asks for a dimension of {}, outside {} to {}", axis.out,
            least, most);
    RequireSize(axis.out, 1, "a dimension of the output");
  }
  return g;
}

std::span<const OpDef> ConvOps() {
  static constexpr OpDef kOps[] = {
      {"conv2d",
       "Input Filter Bias; strides paddings padding_algorithm dilations groups data_format",
       "Output", Conv<2, false>, OfRank<4>, PerFilterRow, kLayer},
      {"conv2d_transpose",
       "Input Filter Bias output_size; strides paddings output_padding output_size "
       "padding_algorithm groups dilations data_format",
       "Output", Conv<2, true>, OfRank<4>, TransposedCost, kLayer},
      {"conv3d",
       "Input Filter Bias; strides paddings padding_algorithm groups dilations data_format",
       "Output", Conv<3, false>, OfRank<5>, PerFilterRow, kLayer},
      {"conv3d_transpose",
       "Input Filter Bias; strides paddings output_padding output_size padding_algorithm groups "
       "dilations data_format",
       "Output", Conv<3, true>, OfRank<5>, TransposedCost, kLayer},
  };
  return kOps;
}

}  // namespace oarlock::ops
