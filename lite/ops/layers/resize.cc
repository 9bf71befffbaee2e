#include "lite/ops/layers/resize.h"

#include <cstring>

#include "lite/ops/common/layout.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// One for each of `rank` axes, or zeros if there is no scale.
std::array<float, 3> ReadScales(OpContext& op, int rank) {
  const Tensor* tensor = op.OptionalInput("Scale");
  const Floats values = tensor != nullptr ? op.FloatValues(*tensor) : op.FloatsAttr("scale");
  // Old files say "no scale" with an attribute of 0 or -1.
  const bool unset = std::all_of(values.begin(), values.end(), [](double v) { return v <= 0; });
  if (tensor == nullptr && unset) return {};
  Require(values.size() == 1 || std::ssize(values) >= rank, "{} scales do not fit {} axes",
          values.size(), rank);
  std::array<float, 3> scales{};
  for (int i = 0; i < rank; ++i) {
    const double scale = values[values.size() == 1 ? 0 : i];
    Require(scale > 0x1p-31 && scale < 0x1p31, "the scale {} is out of range", scale);
    scales[i] = static_cast<float>(scale);
  }
  return scales;
}

Shape ReadDims(OpContext& op, const Shape& input, const std::array<float, 3>& scales) {
  const int rank = input.rank() - 2;
  Shape dims;
  if (const TensorList list = op.Inputs("SizeTensor"); !list.empty()) {
    for (const Tensor& dim : list) dims.push_back(op.IntValue(dim));
  } else if (const Tensor* size = op.OptionalInput("OutSize")) {
    dims = Shape(op.IntValues(*size));
  } else {
    constexpr Name kNames[] = {"out_d", "out_h", "out_w"};
    for (int i = 0; i < rank; ++i) {
      dims.push_back(scales[i] > 0
                         ? static_cast<int64_t>(static_cast<float>(input[i + 2]) * scales[i])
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

// Keys' cubic convolution.
struct Cubic {
  using Types = RealTypes;
  template <typename T>
  static Taps<T, 4> At(const ResizeAttrs& attrs, const ResizeAxis& axis, int64_t index) {
    constexpr T kA = -0.75;
    const auto i = static_cast<float>(index);
    const auto position =
        static_cast<T>(attrs.align_corners ? axis.ratio * i : axis.ratio * (i + 0.5) - 0.5);
    const T base = std::floor(position);
    Taps<T, 4> taps;
    for (int tap = 0; tap < 4; ++tap) {
      const T d = std::abs(position - base - static_cast<T>(tap - 1));
      taps.index[tap] = PixelAt(axis, static_cast<double>(base) + tap - 1);
      taps.weight[tap] =
          d <= 1 ? ((kA + 2) * d - (kA + 3)) * d * d + 1 : kA * (((d - 5) * d + 8) * d - 4);
    }
    return taps;
  }
};

template <typename Method, typename T>
void ResizeOneAxis(OpContext& op, const ResizeAttrs& attrs, const ResizeAxis& axis,
                   const AroundAxis& around, const T* from, T* to) {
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
      ResizeOneAxis<Method>(op, attrs, g.axes[i], AroundAxis(shape, axis), from, to);
      from = to;
    }
  });
}

template <typename Method, int kRank>
void ResizeOfRank(OpContext& op) {
  RequireRank(op.Input("X"), kRank, "X");
  Resize<Method>(op);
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
      op.Inputs("SizeTensor").empty() ? ReadScales(op, rank) : std::array<float, 3>{};
  const Shape dims = ReadDims(op, input, scales);
  // Paddle copies a tensor that keeps its size, whatever the scale.
  const bool from_dims =
      op.Attr<bool>("ratio_from_sides", false) || dims == input.Slice(2, input.rank());
  const bool align_corners = op.Attr<bool>("align_corners", true);
  ResizeGeometry g{.output = input};
  for (int i = 0; i < rank; ++i) {
    ResizeAxis& axis = g.axes[i];
    axis.in = input[i + 2];
    axis.out = g.output[i + 2] = CheckedSize(dims[i], 1, "a dimension of the output");
    if (axis.out == 1) continue;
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
  constexpr std::string_view kInputs = "X OutSize SizeTensor Scale";
  static constexpr OpDef kOps[] = {
      {"bicubic_interp_v2", kInputs, "Out", ResizeOfRank<Cubic, 4>, OfRank<4>, PerElement},
      {"bilinear_interp_v2", kInputs, "Out", ResizeOfRank<Linear, 4>, OfRank<4>, PerElement},
      {"linear_interp_v2", kInputs, "Out", ResizeOfRank<Linear, 3>, OfRank<3>, PerElement},
      {"nearest_interp_v2", kInputs, "Out", Resize<Nearest>, SameRank, MovesData},
      {"trilinear_interp_v2", kInputs, "Out", ResizeOfRank<Linear, 5>, OfRank<5>, PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
