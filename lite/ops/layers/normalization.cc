// Normalisations, and the other layers that work along one axis or channel by channel.
#include <algorithm>
#include <cmath>

#include "lite/ops/common/layout.h"
#include "lite/ops/families.h"
#include "lite/ops/layers/softmax.h"

namespace oarlock::ops {
namespace {

AroundAxis AroundChannels(const Tensor& x, bool channels_last) {
  Require(x.rank() >= 2, "X has no channel axis: its shape is {}", x.shape);
  return {x.shape, channels_last ? x.rank() - 1 : 1};
}

// Sets each element to `map_for(channel)(element)`.
template <typename T, typename MapFor>
void MapChannels(const AroundAxis& around, const T* x, T* out, MapFor map_for) {
  for (int64_t outer = 0; outer < around.outer; ++outer) {
    for (int64_t c = 0; c < around.length; ++c, x += around.inner) {
      out = std::transform(x, x + around.inner, out, map_for(c));
    }
  }
}

// A layer's optional Scale and Bias.
template <typename T>
struct Affine {
  Affine(OpContext& op, const Tensor* scale, const Tensor* bias)
      : scales(Reals<T>(op, scale)), biases(Reals<T>(op, bias)) {}
  T scale(int64_t i) const { return scales != nullptr ? scales[i] : 1; }
  T bias(int64_t i) const { return biases != nullptr ? biases[i] : 0; }
  const T* scales;
  const T* biases;
};

// Standardises `run` consecutive values at a time, and then applies `affine`, whose index moves on
// after each `repeat` values and wraps at `count`. Without `kCentres` the mean counts as 0.
template <typename T, bool kCentres = true>
void Standardize(std::span<const T> x, int64_t run, double epsilon, const Affine<T>& affine,
                 int64_t repeat, int64_t count, T* out) {
  int64_t index = 0;
  for (; !x.empty(); x = x.subspan(run)) {
    double mean = 0;
    for (const T value : x.first(run)) mean += value;
    mean = kCentres ? mean / static_cast<double>(run) : 0;
    double squares = 0;
    for (const T value : x.first(run)) squares += (value - mean) * (value - mean);
    const double factor = 1 / std::sqrt(squares / static_cast<double>(run) + epsilon);
    for (int64_t first = 0; first < run; first += repeat) {
      for (const T value : x.subspan(first, repeat)) {
        *out++ = static_cast<T>((value - mean) * factor) * affine.scale(index) + affine.bias(index);
      }
      if (++index == count) index = 0;
    }
  }
}

double Epsilon(const OpContext& op) { return op.Attr<double>("epsilon", 1e-5); }

void BatchNorm(OpContext& op) {
  const Tensor& x = op.Input("X");
  const AroundAxis around = x.rank() == 1
                                ? AroundAxis(x.shape, 0)
                                : AroundChannels(x, IsChannelsLast(op.node().attrs, "data_layout"));
  const Tensor* scale = OptionalSizedInput(op, "Scale", around.length);
  const Tensor* bias = OptionalSizedInput(op, "Bias", around.length);
  const Tensor& means = SizedInput(op, "Mean", around.length);
  const Tensor& variances = SizedInput(op, "Variance", around.length);
  const double epsilon = Epsilon(op);
  Tensor& out = op.Output("Y", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  Compute<RealTypes>(op, x, out, [&]<typename T>(const T* values, T* result) {
    const Affine<T> affine(op, scale, bias);
    const T* mean = Reals<T>(op, &means);
    const T* variance = Reals<T>(op, &variances);
    MapChannels(around, values, result, [&](int64_t c) {
      const T factor = affine.scale(c) / std::sqrt(variance[c] + static_cast<T>(epsilon));
      const T shift = affine.bias(c) - mean[c] * factor;
      return [=](T value) { return value * factor + shift; };
    });
  });
}

template <bool kCentres>
void LayerNorm(OpContext& op) {
  const Tensor& x = op.Input("X");
  const int axis = NormalizeAxis(op.Attr<int64_t>("begin_norm_axis", 1), x.rank());
  const int64_t width = x.shape.Product(axis, x.rank());
  const Tensor* scale = OptionalSizedInput(op, "Scale", width);
  const Tensor* bias = OptionalSizedInput(op, "Bias", width);
  const bool widens = !kCentres && scale != nullptr;
  Tensor& out = op.Output("Y", widens ? CommonType(x.dtype, scale->dtype) : x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  Compute<RealTypes>(op, x, out, [&]<typename T>(const T* values, T* result) {
    Standardize<T, kCentres>({values, values + x.size()}, width, Epsilon(op), {op, scale, bias}, 1,
                             width, result);
  });
}

void NormalizeGroups(OpContext& op, bool channels_last, int64_t groups) {
  const Tensor& x = op.Input("X");
  const int64_t channels = AroundChannels(x, channels_last).length;
  Require(groups > 0 && channels % groups == 0, "{} channels do not divide into {} groups",
          channels, groups);
  const Tensor* scale = OptionalSizedInput(op, "Scale", channels);
  const Tensor* bias = OptionalSizedInput(op, "Bias", channels);
  Tensor& out = op.Output("Y", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  const int64_t plane = x.size() / x.shape[0] / channels;
  ComputeChannelsFirst(op, channels_last, x, out, [&]<typename T>(const T* from, T* to) {
    Standardize<T>({from, from + x.size()}, channels / groups * plane, Epsilon(op),
                   {op, scale, bias}, plane, channels, to);
  });
}

void GroupNorm(OpContext& op) {
  NormalizeGroups(op, IsChannelsLast(op.node().attrs, "data_layout"), op.Attr<int64_t>("groups"));
}

void InstanceNorm(OpContext& op) {
  NormalizeGroups(op, false, AroundChannels(op.Input("X"), false).length);
}

void Lrn(OpContext& op) {
  const Tensor& x = op.Input("X");
  RequireRank(x, 4, "X");
  const AroundAxis around = AroundChannels(x, IsChannelsLast(op.node().attrs, "data_format"));
  const int64_t n = SizeAttr(op, "n", 1, 5);
  Require(n % 2 == 1, "n must be odd, not {}", n);
  const auto k = op.Attr<double>("k", 2);
  const auto alpha = op.Attr<double>("alpha", 1e-4);
  const auto beta = op.Attr<double>("beta", 0.75);
  const std::string_view region = op.Attr<std::string>("norm_region", "AcrossChannels");
  if (region != "AcrossChannels") Unsupported("the norm_region {} is not implemented", region);
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  Compute<RealTypes>(op, x, out, [&]<typename T>(const T* values, T* result) {
    for (int64_t row = 0; row < around.rows(); ++row) {
      const int64_t first = around.RowStart(row);
      const T* from = values + first;
      T* to = result + first;
      for (int64_t c = 0; c < around.length; ++c) {
        double squares = 0;
        const int64_t last = std::min(c + n / 2, around.length - 1);
        for (int64_t i = std::max<int64_t>(c - n / 2, 0); i <= last; ++i) {
          squares += from[i * around.inner] * from[i * around.inner];
        }
        to[c * around.inner] =
            from[c * around.inner] * static_cast<T>(std::pow(k + alpha * squares, -beta));
      }
    }
  });
}

template <bool kLog>
void Softmax(OpContext& op) {
  const Tensor& x = op.Input("X");
  const AroundAxis around(x.shape, op.Attr<int64_t>("axis", -1));
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  Compute<RealTypes>(op, x, out, [&](const auto* values, auto* result) {
    for (int64_t row = 0; row < around.rows(); ++row) {
      const int64_t first = around.RowStart(row);
      SoftmaxRow<kLog>(values + first, around.length, around.inner, result + first);
    }
  });
}

void Prelu(OpContext& op) {
  const Tensor& x = op.Input("X");
  const std::string_view mode = op.Attr<std::string>("mode", "all");
  AroundAxis around({1, x.size()}, 0);
  if (mode == "channel") {
    around = AroundChannels(x, IsChannelsLast(op.node().attrs, "data_format"));
  } else if (mode == "element") {
    Require(x.rank() >= 1, "the mode element needs a batch axis");
    around = AroundAxis({x.shape[0], x.shape.Product(1, x.rank())}, 1);
  } else if (mode != "all") {
    Unsupported("the mode {} is not known", mode);
  }
  const Tensor& alpha = SizedInput(op, "Alpha", around.length);
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  Compute<RealTypes>(op, x, out, [&]<typename T>(const T* values, T* result) {
    const T* slopes = Reals<T>(op, &alpha);
    MapChannels(around, values, result, [&](int64_t c) {
      return [slope = slopes[c]](T value) { return value > 0 ? value : slope * value; };
    });
  });
}

void Maxout(OpContext& op) {
  const Tensor& x = op.Input("X");
  RequireRank(x, 4, "X");
  const int axis = NormalizeAxis(op.Attr<int64_t>("axis", 1), x.rank());
  const int64_t groups = SizeAttr(op, "groups", 1);
  Require(x.shape[axis] % groups == 0, "{} channels do not divide into groups of {}", x.shape[axis],
          groups);
  Shape shape = x.shape;
  shape[axis] /= groups;
  Tensor& out = op.Output("Out", x.dtype, shape);
  if (!MustFill(op, out)) return;
  const AroundAxis around({shape.Product(0, axis + 1), groups, shape.Product(axis + 1, 4)}, 1);
  Compute<RealTypes>(op, x, out, [&]<typename T>(const T* values, T* result) {
    for (int64_t row = 0; row < around.rows(); ++row) {
      const int64_t first = around.RowStart(row);
      T most = values[first];
      for (int64_t i = 1; i < groups; ++i) most = std::max(most, values[first + i * around.inner]);
      result[row] = most;
    }
  });
}

void RmsTypes(TypeContext& op) {
  const ir::Type x = op.main();
  op.AllOutputs(
      WithDtype(x, op.Has("Scale") ? CommonDtype(x.dtype, op.Input("Scale").dtype) : x.dtype));
}

}  // namespace

std::span<const OpDef> NormalizationOps() {
  static constexpr OpDef kOps[] = {
      {"batch_norm", "X Scale Bias Mean Variance MomentumTensor#; epsilon data_layout", "Y",
       BatchNorm, SameShape, PerElement},
      {"group_norm", "X Scale Bias; epsilon groups data_layout", "Y", GroupNorm, SameShape,
       PerElement},
      {"instance_norm", "X Scale Bias; epsilon", "Y", InstanceNorm, SameShape, PerElement},
      {"layer_norm", "X Scale Bias; epsilon begin_norm_axis", "Y", LayerNorm<true>, SameShape,
       PerElement},
      {"log_softmax", "X; axis", "Out", Softmax<true>, SameShape, PerElement},
      {"lrn", "X; n k alpha beta data_format norm_region", "Out", Lrn, OfRank<4>, PerElement},
      {"maxout", "X; groups axis", "Out", Maxout, OfRank<4>, PerElement},
      {"prelu", "X Alpha; data_format mode", "Out", Prelu, SameShape, PerElement},
      {"rms_normalize", "X Scale; epsilon begin_norm_axis", "Y", LayerNorm<false>, RmsTypes,
       PerElement},
      {"softmax", "X; axis", "Out", Softmax<false>, SameShape, PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
