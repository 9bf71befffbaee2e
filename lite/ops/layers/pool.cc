#include "lite/ops/layers/pool.h"

#include "lite/core/cancellation.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// Global and adaptive pooling ignore strides and paddings, and files leave anything in them.
ir::DictionaryAttribute IfSliding(ir::DictionaryAttribute attrs) {
  const bool ignored =
      attrs.GetAttr<bool>("global_pooling", false) || attrs.GetAttr<bool>("adaptive", false);
  return ignored ? ir::DictionaryAttribute() : attrs;
}

bool ReadIsMax(ir::DictionaryAttribute attrs) {
  const std::string_view type = attrs.GetAttr<std::string>("pooling_type", "max");
  if (type != "max" && type != "avg") Unsupported("the pooling_type {} is not known", type);
  return type == "max";
}

std::span<const PoolWindow> Windows(OpContext& op, const PoolAttrs& attrs, const WindowAxis& axis) {
  const std::span<PoolWindow> windows = op.Scratch<PoolWindow>(axis.out);
  for (int64_t i = 0; i < axis.out; ++i) windows[i] = PoolWindowAt(attrs, axis, i);
  return windows;
}

// Calls `reduce(plane, for_each, divisor)` for each output in turn, where `for_each(visit)` gives
// `visit` the offset in the plane of each element of the window.
template <typename T, typename Reduce>
void ForEachWindow(OpContext& op, const PoolAttrs& attrs, const WindowGeometry& g, const T* x,
                   Reduce reduce) {
  const auto depths = Windows(op, attrs, g.d);
  const auto heights = Windows(op, attrs, g.h);
  const auto widths = Windows(op, attrs, g.w);
  for (int64_t plane = 0; plane < g.batch * g.in_channels; ++plane, x += g.in_plane()) {
    for (const PoolWindow& d : depths) {
      for (const PoolWindow& h : heights) {
        FailIfStopped();
        for (const PoolWindow& w : widths) {
          const auto for_each = [&](auto visit) {
            for (int64_t z = d.start; z < d.end; ++z) {
              for (int64_t y = h.start; y < h.end; ++y) {
                for (int64_t i = w.start; i < w.end; ++i) visit((z * g.h.in + y) * g.w.in + i);
              }
            }
          };
          reduce(x, for_each,
                 static_cast<double>(d.divisor) * static_cast<double>(h.divisor) *
                     static_cast<double>(w.divisor));
        }
      }
    }
  }
}

template <typename T>
void MaxPool(OpContext& op, const PoolAttrs& attrs, const WindowGeometry& g, const T* x, T* out) {
  ForEachWindow(op, attrs, g, x, [&](const T* plane, auto for_each, double) {
    T most = kMaxPoolStart;
    for_each([&](int64_t i) { most = most > plane[i] ? most : plane[i]; });
    *out++ = most;
  });
}

template <typename T>
void AveragePool(OpContext& op, const PoolAttrs& attrs, const WindowGeometry& g, const T* x,
                 T* out) {
  ForEachWindow(op, attrs, g, x, [&](const T* plane, auto for_each, double divisor) {
    double sum = 0;
    for_each([&](int64_t i) { sum += plane[i]; });
    *out++ = static_cast<T>(sum / divisor);
  });
}

// As in Paddle, the powers are those of the elements and not of their magnitudes.
template <typename T>
void PowerPool(OpContext& op, const PoolAttrs& attrs, const WindowGeometry& g, const T* x, T* out) {
  const auto order = op.Attr<double>("norm_type");
  if (order == std::numeric_limits<double>::infinity()) return MaxPool(op, attrs, g, x, out);
  ForEachWindow(op, attrs, g, x, [&](const T* plane, auto for_each, double) {
    double sum = 0;
    for_each([&](int64_t i) { sum += std::pow(plane[i], order); });
    *out++ = static_cast<T>(std::pow(sum, 1 / order));
  });
}

void Pool(OpContext& op, int rank) {
  const PoolAttrs attrs = op.Keep([&] {
    PoolAttrs read(op.node().attrs, rank);
    if (!op.Inputs("ksize").empty()) read.ksize = Shape(IntsArgument(op, "ksize"));
    return read;
  });
  const Tensor& x = op.Input("X");
  const WindowGeometry g = PoolGeometry(attrs, LogicalShape(x.shape, attrs.channels_last));
  Tensor& out = op.Output("Out", x.dtype, StoredShape(g.OutputShape(), attrs.channels_last));
  if (!MustFill(op, out)) return;
  ComputeChannelsFirst(op, attrs.channels_last, x, out, [&]<typename T>(const T* from, T* to) {
    if (op.Is("lp_pool2d")) return PowerPool(op, attrs, g, from, to);
    (attrs.is_max ? MaxPool<T> : AveragePool<T>)(op, attrs, g, from, to);
  });
}

void MaxPoolWithIndex(OpContext& op, int rank) {
  const PoolAttrs attrs(op.node().attrs, rank);
  const Tensor& x = op.Input("X");
  const WindowGeometry g = PoolGeometry(attrs, x.shape);
  Tensor& out = op.Output("Out", x.dtype, g.OutputShape());
  Tensor& mask = op.Output("Mask", DataType::kInt32, out.shape);
  if (!MustFill(op, out)) return;
  VisitReal(x.dtype, [&]<typename T>() {
    T* values = out.data<T>();
    int32_t* indices = mask.data<int32_t>();
    ForEachWindow(op, attrs, g, x.data<T>(), [&](const T* plane, auto for_each, double) {
      T most = kMaxPoolStart;
      int64_t index = -1;
      for_each([&](int64_t i) {
        if (plane[i] > most) {
          most = plane[i];
          index = i;
        }
      });
      *values++ = most;
      *indices++ = static_cast<int32_t>(index);
    });
  });
}

// Paddle 1 has no output_size, and gives the smallest image that the windows cover.
int64_t UnpooledDim(OpContext& op, const Tensor& x, int axis) {
  const int rank = x.rank() - 2;
  const Ints size = IntsArgument(op, "output_size");
  if (!size.empty()) {
    Require(std::ssize(size) == rank || std::ssize(size) == rank + 2,
            "output_size must hold {} or {} values", rank, rank + 2);
    return CheckedSize(size.last(rank)[axis], 1, "output_size");
  }
  const WindowAttrs window(op.node().attrs, rank);
  const int64_t covered = CheckedAdd(CheckedMul(x.shape[2 + axis] - 1, window.strides[axis]),
                                     ReadSizes(op.node().attrs, "ksize", rank, 1)[axis]);
  return CheckedSize(covered - 2 * window.pads_begin[axis], 1, "a dimension of the output");
}

// Puts each value back where a max pool found it, among zeros.
void Unpool(OpContext& op, int rank) {
  const Tensor& x = op.Input("X");
  RequireRank(x, rank + 2, "X");
  RequireShape(op.Input("Indices"), x.shape, "Indices");
  if (IsChannelsLast(op.node().attrs, "data_format")) Unsupported("NHWC is not implemented");
  Shape shape = x.shape;
  for (int axis = 0; axis < rank; ++axis) shape[2 + axis] = UnpooledDim(op, x, axis);
  Tensor& out = op.Output("Out", x.dtype, shape);
  if (!MustFill(op, out)) return;
  const int64_t in_plane = x.shape.Product(2, x.rank());
  const int64_t out_plane = shape.Product(2, x.rank());
  Compute(op, x, out, [&]<typename T>(const T* from, T* to) {
    std::fill_n(to, out.size(), T{0});
    for (int64_t i = 0; const int64_t index : Indices(op, op.Input("Indices"))) {
      Require(index >= 0 && index < out_plane, "the index {} is outside {} pixels", index,
              out_plane);
      to[i / in_plane * out_plane + index] = from[i];
      ++i;
    }
  });
}

template <int kRank>
void WithIndexTypes(TypeContext& op) {
  op.Output("Out", {op.main().dtype, kRank});
  op.Output("Mask", {DataType::kInt32, kRank});
}

// Global and adaptive windows tile the input. Others may overlap.
double PoolCost(const CostContext& op) {
  const ir::DictionaryAttribute attrs = op.node.attrs;
  if (attrs.GetAttr<bool>("global_pooling", false) || attrs.GetAttr<bool>("adaptive", false)) {
    return PerElement(op);
  }
  double cost = op.OutputSize();
  for (const int64_t dim : attrs.GetAttr<std::vector<int64_t>>("ksize", {})) {
    cost *= static_cast<double>(dim);
  }
  return cost;
}

}  // namespace

PoolAttrs::PoolAttrs(ir::DictionaryAttribute attrs, int spatial_rank)
    : WindowAttrs(IfSliding(attrs), spatial_rank),
      is_max(ReadIsMax(attrs)),
      global(attrs.GetAttr<bool>("global_pooling", false)),
      adaptive(attrs.GetAttr<bool>("adaptive", false)),
      ceil_mode(attrs.GetAttr<bool>("ceil_mode", false)),
      exclusive(attrs.GetAttr<bool>("exclusive", true)),
      divide_by_window(attrs.GetAttr<bool>("divide_by_window", false)) {
  channels_last = IsChannelsLast(attrs, "data_format");
  Require(dilations == Shape::Filled(rank, 1), "pooling takes no dilations");
  if (!global && !attrs.GetAttr<std::vector<int64_t>>("ksize", {}).empty()) {
    ksize = ReadSizes(attrs, "ksize", rank, 1);
  }
}

WindowGeometry PoolGeometry(const PoolAttrs& attrs, const Shape& input) {
  Require(attrs.global || attrs.ksize.rank() == attrs.rank, "ksize must hold {} values",
          attrs.rank);
  WindowGeometry g = attrs.Place(input, attrs.global ? Shape::Filled(attrs.rank, 1) : attrs.ksize);
  g.out_channels = g.in_channels;
  for (int i = 0; i < g.rank; ++i) {
    WindowAxis& axis = g.axis(i);
    if (attrs.global) axis.kernel = axis.in;
    if (attrs.adaptive) {
      axis.out = axis.kernel;
    } else {
      axis.CountWindows(attrs.ceil_mode);
    }
  }
  return g;
}

std::span<const OpDef> PoolOps() {
  static constexpr OpDef kOps[] = {
      {"lp_pool2d",
       "X ksize; ksize strides paddings ceil_mode data_format global_pooling adaptive "
       "padding_algorithm norm_type",
       "Out", [](OpContext& op) { Pool(op, 2); }, OfRank<4>, PoolCost},
      {"max_pool2d_with_index", "X; ksize strides paddings global_pooling adaptive ceil_mode",
       "Out Mask", [](OpContext& op) { MaxPoolWithIndex(op, 2); }, WithIndexTypes<4>, PoolCost},
      {"max_pool3d_with_index", "X; ksize strides paddings global_pooling adaptive ceil_mode",
       "Out Mask", [](OpContext& op) { MaxPoolWithIndex(op, 3); }, WithIndexTypes<5>, PoolCost},
      {"pool2d",
       "X ksize; ksize strides paddings ceil_mode exclusive data_format pooling_type "
       "global_pooling adaptive padding_algorithm divide_by_window",
       "Out", [](OpContext& op) { Pool(op, 2); }, OfRank<4>, PoolCost},
      {"pool3d",
       "X; ksize strides paddings ceil_mode exclusive data_format pooling_type global_pooling "
       "adaptive padding_algorithm divide_by_window",
       "Out", [](OpContext& op) { Pool(op, 3); }, OfRank<5>, PoolCost},
      {"unpool", "X Indices output_size; ksize strides paddings output_size data_format", "Out",
       [](OpContext& op) { Unpool(op, 2); }, OfRank<4>, MovesData},
      {"unpool3d", "X Indices; ksize strides paddings output_size data_format", "Out",
       [](OpContext& op) { Unpool(op, 3); }, OfRank<5>, MovesData},
  };
  return kOps;
}

}  // namespace oarlock::ops
