#include "lite/ops/layers/resize.h"

#include <cstring>

#include "lite/ops/common/layout.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// One for each of `rank` axes, or zeros if there is no scale.
std::array<double, 3> ReadScales(OpContext& op, int rank) {
  const Tensor* tensor = op.OptionalInput("Scale");
  const Floats values = tensor != nullptr ? op.FloatValues(*tensor) : op.FloatsAttr("scale");
  // Old files say "no scale" with an attribute of 0 or -1.
  const bool unset = std::all_of(values.begin(), values.end(), [](double v) { return v <= 0; });
  if (tensor == nullptr && unset) return {};
  Require(values.size() == 1 || std::ssize(values) >= rank, "{} scales do not fit {} axes",
          values.size(), rank);
  std::array<double, 3> scales{};
  for (int i = 0; i < rank; ++i) {
    const double scale = values[values.size() == 1 ? 0 : i];
    Require(scale > 0x1p-31 && scale < 0x1p31, "the scale {} is out of range", scale);
    scales[i] = op.Attr<bool>("scale_in_double", false) ? scale : static_cast<float>(scale);
  }
  return scales;
}

// 90 times 0.7 is 63 in float32, and just below that in float64.
int64_t ScaledDim(const OpContext& op, int64_t dim, double scale) {
  const double product = static_cast<double>(dim) * scale;
  return static_cast<int64_t>(
      op.Attr<bool>("scale_in_double", false) ? product : static_cast<float>(product));
}

Shape ReadDims(OpContext& op, const Shape& input, const std::array<double, 3>& scales) {
  const int rank = input.rank() - 2;
  Shape dims;
  if (const TensorList list = op.Inputs("SizeTensor"); !list.empty()) {
    for (const Tensor& dim : list) dims.push_back(op.IntValue(dim));
  } else if (const Tensor* size = op.OptionalInput("OutSize")) {
    dims = Shape(op.IntValues(*size));
  } else {
    constexpr Name kNames[] = {"out_d", "out_h", "out_w"};
    for (int i = 0; i < rank; ++i) {
      dims.push_back(scales[i] > 0 ? ScaledDim(op, input[i + 2], scales[i])
                                   : op.Attr<int64_t>(kNames[3 - rank + i], 0));
    }
  }
  Require(dims.rank() == rank, "the size {} does not fit {} axes", dims, rank);
  return dims;
}

// An output pixel along one axis, as a weighted sum of input pixels.
template <typename T, int kTaps>
struct Taps {
  std::array<int64_t, kTaps> index;
  std::array<T, kTaps> weight;
};

struct Nearest {
  using Types = WorkingTypes;
  template <typename T>
  static Taps<T, 1> At(const ResizeAttrs& attrs, const ResizeAxis& axis, int64_t index) {
    return {{NearestSource(attrs, axis, index)}, {1}};
  }
};

struct Linear {
  using Types = RealTypes;
  template <typename T>
  static Taps<T, 2> At(const ResizeAttrs& attrs, const ResizeAxis& axis, int64_t index) {
    const LinearSource source = LinearSourceAt(attrs, axis, index);
    return {{source.low, source.high}, {1 - source.weight, source.weight}};
  }
};

// Keys' cubic convolution kernel with the parameter `a`, at a distance of up to 2.
template <typename T>
T CubicWeight(T a, T d) {
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
}

struct Cubic {
  using Types = RealTypes;
  template <typename T>
  static Taps<T, 4> At(const ResizeAttrs& attrs, const ResizeAxis& axis, int64_t index) {
    const auto i = static_cast<float>(index);
    const auto position =
        static_cast<T>(attrs.align_corners ? axis.ratio * i : axis.ratio * (i + 0.5) - 0.5);
    const T base = std::floor(position);
    Taps<T, 4> taps;
    for (int tap = 0; tap < 4; ++tap) {
      const T d = std::abs(position - base - static_cast<T>(tap - 1));
      taps.index[tap] = PixelAt(axis, static_cast<double>(base) + tap - 1);
      taps.weight[tap] = CubicWeight<T>(-0.75, d);
    }
    return taps;
  }
};

// Shrinking widens the filter by the ratio, so that every input pixel counts, as in Pillow.
struct Antialiased {
  using Types = RealTypes;
};

template <typename T>
void ResizeOneAxis(Antialiased /*method*/, OpContext& op, const ResizeAttrs& /*attrs*/,
                   const ResizeAxis& axis, const AroundAxis& around, const T* from, T* to) {
  const bool cubic = op.Attr<std::string>("interp_method") == "bicubic";
  const T stretch = std::max<T>(axis.ratio, 1);
  const T reach = cubic ? 2 * stretch : stretch;
  const std::span<T> weights = op.Scratch<T>(axis.in);
  std::fill_n(to, around.outer * axis.out * around.inner, T{0});
  for (int64_t pixel = 0; pixel < axis.out; ++pixel) {
    const T centre = axis.ratio * (static_cast<T>(pixel) + T{0.5});
    const int64_t first = PixelAt(axis, centre - reach + 0.5);
    const int64_t last = PixelAt(axis, centre + reach - 0.5);
    T total = 0;
    for (int64_t source = first; source <= last; ++source) {
      const T d = std::abs(static_cast<T>(source) + T{0.5} - centre) / stretch;
      total += weights[source] =
          cubic ? CubicWeight<T>(-0.5, std::min<T>(d, 2)) : std::max<T>(1 - d, 0);
    }
    for (int64_t outer = 0; outer < around.outer && total != 0; ++outer) {
      T* sums = to + (outer * axis.out + pixel) * around.inner;
      for (int64_t source = first; source <= last; ++source) {
        const T* row = from + (outer * axis.in + source) * around.inner;
        for (int64_t i = 0; i < around.inner; ++i) sums[i] += row[i] * (weights[source] / total);
      }
    }
  }
}

template <typename Method, typename T>
void ResizeOneAxis(Method /*method*/, OpContext& op, const ResizeAttrs& attrs,
                   const ResizeAxis& axis, const AroundAxis& around, const T* from, T* to) {
  using Pixel = decltype(Method::template At<T>(attrs, axis, 0));
  const std::span<Pixel> pixels = op.Scratch<Pixel>(axis.out);
  for (int64_t i = 0; i < axis.out; ++i) pixels[i] = Method::template At<T>(attrs, axis, i);
  for (int64_t outer = 0; outer < around.outer; ++outer, from += axis.in * around.inner) {
    for (const Pixel& pixel : pixels) {
      for (int64_t i = 0; i < around.inner; ++i) {
        T sum = from[pixel.index[0] * around.inner + i] * pixel.weight[0];
        for (size_t tap = 1; tap < pixel.index.size(); ++tap) {
          sum += from[pixel.index[tap] * around.inner + i] * pixel.weight[tap];
        }
        *to++ = sum;
      }
    }
  }
}

// Every method is separable, so the axes are resized one by one, from the last.
template <typename Method>
void Resize(OpContext& op) {
  const ResizeAttrs attrs = op.Keep([&] { return ResizeAttrs(op.node().attrs); });
  const Tensor& x = op.Input("X");
  const ResizeGeometry g = ResizeGeometryOf(op, LogicalShape(x.shape, attrs.channels_last));
  Tensor& out = op.Output("Out", x.dtype, StoredShape(g.output, attrs.channels_last));
  if (!MustFill(op, out)) return;
  if (out.shape == x.shape) {
    std::memcpy(out.bytes, x.bytes, x.byte_size());
    return;
  }
  Compute<typename Method::Types>(op, x, out, [&]<typename T>(const T* from, T* result) {
    Shape shape = x.shape;
    for (int i = x.rank() - 3; i >= 0; --i) {
      const int axis = i + (attrs.channels_last ? 1 : 2);
      shape[axis] = g.axes[i].out;
      T* to = i == 0 ? result : op.Scratch<T>(shape.size()).data();
      ResizeOneAxis(Method{}, op, attrs, g.axes[i], AroundAxis(shape, axis), from, to);
      from = to;
    }
  });
}

template <typename Method, int kRank>
void ResizeOfRank(OpContext& op) {
  RequireRank(op.Input("X"), kRank, "X");
  Resize<Method>(op);
}

void ResizeAntialiased(OpContext& op) {
  const std::string_view method = op.Attr<std::string>("interp_method");
  if (method != "bilinear" && method != "bicubic")
    Unsupported("the method {} is not known", method);
  if (!IsReal(op.Input("X").dtype)) Unsupported("it takes real numbers");
  ResizeOfRank<Antialiased, 4>(op);
}

}  // namespace

ResizeAttrs::ResizeAttrs(ir::DictionaryAttribute attrs)
    : align_corners(attrs.GetAttr<bool>("align_corners", true)),
      half_pixel(!align_corners && attrs.GetAttr<int>("align_mode", 1) == 0),
      channels_last(IsChannelsLast(attrs, "data_layout")) {}

ResizeGeometry ResizeGeometryOf(OpContext& op, const Shape& input) {
  const int rank = input.rank() - 2;
  Require(rank >= 1 && rank <= 3, "X must have rank 3, 4 or 5, but its shape is {}", input);
  for (int i = 0; i < rank; ++i) CheckedSize(input[i + 2], 1, "a dimension of the input");
  const auto scales =
      op.Inputs("SizeTensor").empty() ? ReadScales(op, rank) : std::array<double, 3>{};
  const Shape dims = ReadDims(op, input, scales);
  // Paddle copies a tensor that keeps its size, whatever the scale.
  const bool from_dims =
      op.Attr<bool>("ratio_from_dims", false) || dims == input.Slice(2, input.rank());
  const bool align_corners = op.Attr<bool>("align_corners", true);
  ResizeGeometry g{.output = input};
  for (int i = 0; i < rank; ++i) {
    ResizeAxis& axis = g.axes[i];
    axis.in = input[i + 2];
    axis.out = g.output[i + 2] = CheckedSize(dims[i], 1, "a dimension of the output");
    if (axis.out == 1 && (align_corners || !op.Attr<bool>("centre_lone_pixel", false))) continue;
    if (align_corners) {
      axis.ratio = static_cast<float>(axis.in - 1) / static_cast<float>(axis.out - 1);
    } else if (scales[i] > 0 && !from_dims) {
      axis.ratio = static_cast<float>(1.0 / scales[i]);
    } else {
      axis.ratio = static_cast<float>(axis.in) / static_cast<float>(axis.out);
    }
  }
  return g;
}

std::span<const OpDef> ResizeOps() {
  constexpr std::string_view kArguments =
      "X OutSize SizeTensor Scale; data_layout out_d out_h out_w scale align_corners align_mode "
      "ratio_from_dims scale_in_double centre_lone_pixel";
  static constexpr OpDef kOps[] = {
      {"bicubic_interp_v2", kArguments, "Out", ResizeOfRank<Cubic, 4>, OfRank<4>, PerElement},
      {"bilinear_interp_v2", kArguments, "Out", ResizeOfRank<Linear, 4>, OfRank<4>, PerElement},
      {"interp_antialias",
       "X OutSize SizeTensor Scale; data_layout out_d out_h out_w scale align_corners "
       "interp_method scale_in_double centre_lone_pixel",
       "Out", ResizeAntialiased, OfRank<4>, PerElement},
      {"linear_interp_v2", kArguments, "Out", ResizeOfRank<Linear, 3>, OfRank<3>, PerElement},
      {"nearest_interp_v2", kArguments, "Out", Resize<Nearest>, SameRank, MovesData},
      {"trilinear_interp_v2", kArguments, "Out", ResizeOfRank<Linear, 5>, OfRank<5>, PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
