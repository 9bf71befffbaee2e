// Convolutions. All but the depthwise ones are products.
#include "lite/delegates/vulkan/failure.h"
#include "lite/delegates/vulkan/lowering/images.h"
#include "lite/delegates/vulkan/lowering/lowering.h"
#include "lite/delegates/vulkan/lowering/products.h"
#include "lite/delegates/vulkan/lowering/rules.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/layers/conv.h"

namespace oarlock::vulkan {
namespace {

// What all the kinds start from.
struct Convolution {
  Convolution(Lowering& lowering, bool is_transposed)
      : attrs(lowering.node().attrs),
        axes(attrs.channels_last),
        filter(lowering.graph().ConstantOf(lowering.node().Input("Filter"))),
        x(PackedIfWorthIt(lowering, lowering.Read("Input"), axes.coordinates, axes.order)) {
    if (is_transposed) {
      attrs.output_size =
          ops::LogicalShape(lowering.result_shape(), attrs.channels_last).Slice(2, 4);
    }
    g = (is_transposed ? ops::ConvTransposeGeometry : ops::ConvGeometry)(
        attrs, ops::LogicalShape(x.shape, attrs.channels_last), filter->shape());
    inputs = g.in_channels / attrs.groups;
    outputs = g.out_channels / attrs.groups;
  }

  // The filter as [layer, tap, input, output] with rows of whole vectors. `source_of(layer, tap,
  // input)` gives the index of the first output's weight, or -1 for zeros.
  template <typename SourceOf>
  Work::Operand Packed(Lowering& lowering, const Shape& shape, int64_t output_stride,
                       const SourceOf& source_of) const {
    Shape padded = shape;
    padded[3] = WholeVectors(shape[3]);
    const auto pack = [=, stored = filter] {
      const std::vector<float> plain = stored->ToFloats();
      std::vector<float> packed(padded.size());
      for (int64_t row = 0; row < padded.Product(0, 3); ++row) {
        const int64_t first =
            source_of(row / shape[2] / shape[1], row / shape[2] % shape[1], row % shape[2]);
        for (int64_t i = 0; first >= 0 && i < shape[3]; ++i) {
          packed[row * padded[3] + i] = plain[first + i * output_stride];
        }
      }
      return packed;
    };
    View view = lowering.AddWeights({&lowering.node(), 0}, padded, /*is_wide=*/false, pack);
    const Place place = lowering.PlaceOf(view, {{}, {}, {0, 1, 2}, {3}});
    view.shape = filter->shape();  // For profiles.
    return {view, place};
  }

  // The groups are the first digit of the layers, and `phases` the other two.
  Work Product(Lowering& lowering, std::string_view name, ProductParams params, ivec2 phases,
               const Work::Operand& weights) const {
    Work work = axes.Start(lowering, 0, name, x, lowering.result_shape());
    work.operands.push_back(weights);
    work.has_whole_vectors = outputs % 4 == 0;
    params.depth = Narrow(inputs * params.window.kernel[0] * params.window.kernel[1]);
    const int layer_size = Narrow(params.depth * WholeVectors(outputs));
    params.layers = {Narrow(attrs.groups), phases[0], phases[1]};
    params.left_steps[0] = Narrow(inputs * work.operands[0].place->strides[3]);
    params.right_steps = {phases[0] * phases[1] * layer_size, phases[1] * layer_size, layer_size};
    params.result_steps[0] = {0, 0, 0, Narrow(outputs)};
    params.result_steps[1] = {0, 1, 0, 0};
    params.result_steps[2] = {0, 0, 1, 0};
    return Multiply(lowering, std::move(work), params);
  }

  void Finish(Lowering& lowering, Work work) const {
    if (lowering.node().Input("Bias") != ir::kNoValue) {
      const Shape channels = ops::StoredShape({1, g.out_channels, 1, 1}, attrs.channels_last);
      lowering.Apply(work, {kAdd}, lowering.Reshape(lowering.Read("Bias"), channels));
    }
    lowering.Give(std::move(work));
  }

  ops::ConvAttrs attrs;
  ImageAxes axes;
  const Constant* filter;
  View x;
  ops::WindowGeometry g;
  int64_t inputs;  // The channels of one group.
  int64_t outputs;
};

Work Depthwise(Lowering& lowering, const Convolution& conv) {
  const ops::WindowGeometry& g = conv.g;
  const int64_t side =
      g.h.kernel == g.w.kernel && lowering.IsPacked(conv.x, conv.axes.coordinates) ? g.h.kernel : 0;
  const Pipeline pipeline = side == 3 ? kDepthwise3x3 : side == 5 ? kDepthwise5x5 : kDepthwise;
  Work work = conv.axes.Start(lowering, pipeline, "depthwise", conv.x, lowering.result_shape());
  work.operands.push_back(conv.Packed(lowering, {1, g.taps(), 1, g.out_channels}, g.taps(),
                                      [](int64_t, int64_t tap, int64_t) { return tap; }));
  work.SetParams(WindowOf(g));
  return work;
}

Work Dense(Lowering& lowering, const Convolution& conv) {
  const ops::WindowGeometry& g = conv.g;
  ProductParams params = PlainProduct(g.batch * g.out_plane(), conv.outputs, conv.inputs);
  params.window = WindowOf(g);
  params.positions = Pair(g.h.out, g.w.out);
  const int64_t taps = g.taps();
  const int64_t depth = conv.inputs * taps;
  const auto source_of = [=, outputs = conv.outputs](int64_t group, int64_t tap, int64_t input) {
    return group * outputs * depth + input * taps + tap;
  };
  const Shape shape = {conv.attrs.groups, taps, conv.inputs, conv.outputs};
  return conv.Product(lowering, taps == 1 ? "conv1x1" : "conv", params, {1, 1},
                      conv.Packed(lowering, shape, depth, source_of));
}

void LowerConvolution(Lowering& lowering) {
  const Convolution conv(lowering, /*is_transposed=*/false);
  const bool is_depthwise = conv.inputs == 1 && conv.outputs == 1;
  conv.Finish(lowering, is_depthwise ? Depthwise(lowering, conv) : Dense(lowering, conv));
}

// Along one axis of a transposed convolution, the outputs at i * stride + phase - pad_begin are an
// ordinary convolution for each phase, whose tap t reads the input i - t.
struct Phases {
  explicit Phases(const ops::WindowAxis& window)
      : axis(window),
        taps(DivideUp(axis.extent(), axis.stride)),
        first(axis.pad_begin / axis.stride),
        count((axis.out - 1 + axis.pad_begin) / axis.stride - first + 1) {
    if (axis.pad_begin < 0) GiveUp("a transposed convolution has a negative padding");
  }

  // The tap of the model's filter, or -1.
  int64_t FilterTap(int64_t phase, int64_t tap) const {
    const int64_t at = phase + tap * axis.stride;
    return at < axis.extent() && at % axis.dilation == 0 ? at / axis.dilation : -1;
  }
  int origin() const { return Narrow(first * axis.stride - axis.pad_begin); }

  ops::WindowAxis axis;
  int64_t taps;
  int64_t first;
  int64_t count;
};

void LowerTransposed(Lowering& lowering) {
  const Convolution conv(lowering, /*is_transposed=*/true);
  const ops::WindowGeometry& g = conv.g;
  const Phases h(g.h);
  const Phases w(g.w);
  const ivec2 phases = Pair(g.h.stride, g.w.stride);
  ProductParams params = PlainProduct(g.batch * h.count * w.count, conv.outputs, conv.inputs);
  params.window = {
      Pair(g.h.in, g.w.in), Pair(h.taps, w.taps), {1, 1}, {-1, -1}, Pair(-h.first, -w.first)};
  params.positions = Pair(h.count, w.count);
  params.origin = {0, h.origin(), w.origin(), 0};
  params.scale = {1, phases[0], phases[1], 1};
  const auto source_of = [=, inputs = conv.inputs, outputs = conv.outputs](
                             int64_t layer, int64_t tap, int64_t input) -> int64_t {
    const int64_t y = h.FilterTap(layer / phases[1] % phases[0], tap / w.taps);
    const int64_t x = w.FilterTap(layer % phases[1], tap % w.taps);
    if (y < 0 || x < 0) return -1;
    const int64_t group = layer / phases[1] / phases[0];
    return (group * inputs + input) * outputs * g.taps() + y * g.w.kernel + x;
  };
  const Shape shape = {Narrow(conv.attrs.groups * Narrow(g.h.stride * g.w.stride)),
                       Narrow(h.taps * w.taps), conv.inputs, conv.outputs};
  conv.Finish(lowering, conv.Product(lowering, "transposed_conv", params, phases,
                                     conv.Packed(lowering, shape, g.taps(), source_of)));
}

std::string DeclineConvolution(const NodeView& view) {
  return view.Weights("Filter") != nullptr ? "" : "its filter is not a constant";
}

}  // namespace

std::span<const Rule> ConvolutionRules() {
  constexpr delegates::Signature kSignature{.inputs = "Input Filter Bias?", .output = "Output"};
  static constexpr Rule kRules[] = {
      {"conv2d", kSignature, LowerConvolution, DeclineConvolution},
      {"conv2d_transpose", kSignature, LowerTransposed, DeclineConvolution},
  };
  return kRules;
}

}  // namespace oarlock::vulkan
