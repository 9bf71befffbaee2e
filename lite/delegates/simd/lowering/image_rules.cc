// The ops that work on channels-last images.
#include <algorithm>

#include "lite/delegates/simd/lowering/lowering.h"
#include "lite/delegates/simd/lowering/rules.h"
#include "lite/ops/layers/resize.h"
#include "lite/ops/registry.h"
#include "lite/passes/channel_affine.h"

namespace oarlock::simd {
namespace {

constexpr const char* kNotChannelsFirst = "its data format is NHWC";

std::string DeclineConv(const NodeView& view) {
  const ops::ConvAttrs attrs(view.node.attrs);
  const Constant* filter = view.Weights("Filter");
  if (filter == nullptr || (view.Has("Bias") && view.Weights("Bias") == nullptr)) {
    return "its weights are not constants";
  }
  if (attrs.channels_last) return kNotChannelsFirst;
  if (view.Has("output_size")) return "its output size is a tensor";
  const Shape& shape = filter->shape();
  const bool transposed = view.node.Is("conv2d_transpose");
  if (shape.rank() != 4 || shape[0] % attrs.groups != 0) return "it is malformed";
  if (transposed && (attrs.groups > 1 || attrs.dilations != Shape{1, 1} ||
                     attrs.strides[0] > shape[2] + 1 || attrs.strides[1] > shape[3] + 1)) {
    return "it has groups, a dilation or a stride beyond its kernel";
  }
  const bool bias_fits =
      !view.Has("Bias") || view.Weights("Bias")->shape().size() == shape[transposed ? 1 : 0];
  return bias_fits ? "" : "its bias does not fit";
}

void LowerConv(Lowering& lowering, const NodeView& view) {
  ops::ConvAttrs attrs(view.node.attrs);
  const ConstantPtr filter = view.graph.values[view.Input("Filter")].constant;
  const Shape& shape = filter->shape();
  NewLayers made{.input = view.Input("Input")};
  made.facts = lowering.FactsOf(made.input);
  made.facts.channels = shape[0];
  made.facts.is_pixel &= attrs.pads_begin == Shape{0, 0} && attrs.pads_end == Shape{0, 0};
  if (view.node.Is("conv2d_transpose")) {
    const auto [blocks, spread] = MakeTransposedConv(attrs, filter, view.Weights("Bias"));
    made.layers = {blocks, spread};
    made.facts = {.channels = shape[1], .batch = made.facts.batch};
  } else if (attrs.groups > 1 && shape[1] == 1 && shape[2] <= kTallestDepthwiseWindow) {
    if (shape[0] > attrs.groups)
      made.layers = {MakeChannelRepeat(attrs.groups, shape[0] / attrs.groups)};
    attrs.groups = shape[0];
    made.layers.push_back(MakeDepthwiseConv(attrs, filter, view.Weights("Bias")));
  } else {
    made.layers = {MakeDenseConv(attrs, filter, view.Weights("Bias"))};
  }
  lowering.AddLayers(std::move(made), view.result());
}

std::string DeclineBatchNorm(const NodeView& view) {
  const bool constant = ir::AsChannelAffine(view.graph, view.node, view.Input("X")).has_value();
  return constant ? "" : "it is not a constant map of NCHW channels";
}

void LowerBatchNorm(Lowering& lowering, const NodeView& view) {
  const ir::ValueId x = view.Input("X");
  const ir::ChannelAffine map = ir::AsChannelAffine(view.graph, view.node, x).value();
  lowering.AddLayers({{MakeChannelAffine(map.factors, map.offsets)}, x, {}, lowering.FactsOf(x)},
                     view.result());
}

std::string DeclinePool(const NodeView& view) {
  if (view.Has("ksize")) return "its window size is a tensor";
  return ops::PoolAttrs(view.node.attrs).channels_last ? kNotChannelsFirst : "";
}

void LowerPool(Lowering& lowering, const NodeView& view) {
  const ops::PoolAttrs attrs(view.node.attrs);
  const ir::ValueId x = view.Input("X");
  ImageFacts facts = lowering.FactsOf(x);
  facts.is_pixel = attrs.adaptive ? attrs.ksize == Shape{1, 1} : attrs.global;
  if (facts.is_pixel && !attrs.is_max) {
    lowering.AddMean(x, view.result(), EmptyMean::kError);
  } else {
    lowering.AddLayers({{MakePool(attrs)}, x, {}, facts}, view.result());
  }
}

std::string DeclineMean(const NodeView& view) {
  const ops::Ints axes = view.Attr<std::vector<int64_t>>("dim", {});
  const auto has = [&](int axis) {
    return std::ranges::count(axes, axis) + std::ranges::count(axes, axis - 4) == 1;
  };
  const bool spatial = view.node.inputs.size() == 1 && axes.size() == 2 && has(2) && has(3) &&
                       !view.Attr<bool>("reduce_all", false);
  return spatial ? "" : "it is not over the height and width of an image";
}

void LowerMean(Lowering& lowering, const NodeView& view) {
  const bool keep = view.Attr<bool>("keep_dim", false);
  const ir::ValueId mean =
      lowering.AddMean(view.Input("X"), keep ? view.result() : ir::kNoValue, EmptyMean::kNan);
  if (keep) return;
  ir::Context& context = *view.graph.context;
  lowering.AddStep(view.graph.MakeNode("squeeze2", {{"X", mean}}, {{"Out", view.result()}},
                                       context.Dictionary({{"axes", context.Ints({1, 2})}})),
                   nullptr);
}

std::string DeclineResize(const NodeView& view) {
  return ops::ResizeAttrs(view.node.attrs).channels_last ? kNotChannelsFirst : "";
}

void LowerResize(Lowering& lowering, const NodeView& view) {
  const ir::ValueId x = view.Input("X");
  NewLayers made{.facts = lowering.FactsOf(x)};
  made.facts.is_pixel = false;
  for (const auto [slot, value] : view.node.inputs) {
    if (slot.value() != "X") made.reads.push_back(lowering.Plain(value));
  }
  if (view.node.Is("bilinear_interp_v2")) {
    made.input = x;
    made.layers = {MakeBilinearResize(view.node)};
    return lowering.AddLayers(std::move(made), view.result());
  }
  const ConcatInput resized{made.reads.emplace_back(lowering.Image(x)), view.node};
  made.layers = {MakeConcat({resized})};
  lowering.AddLayers(std::move(made), view.result());
  lowering.OfferForConcat(view.result(), resized);
}

// The axis of an image that an NCHW axis, which may be negative, becomes.
int64_t ImageAxis(int64_t axis) { return Shape{0, 3, 1, 2}[ops::NormalizeAxis(axis, 4)]; }

// A bad axis must decline its own node. Found while lowering, it would undo the whole delegate.
void RequireImageAxes(const ir::Node& node) {
  for (const int64_t axis : node.attrs.GetAttr<std::vector<int64_t>>("axes", {})) ImageAxis(axis);
  ImageAxis(node.attrs.GetAttr<int64_t>("axis", 0));
}

// The slot of concat, split or slice that holds the data.
std::string_view DataSlot(const ir::Node& node) { return node.Is("slice") ? "Input" : "X"; }

bool AnyIsOnlyImage(const Lowering& lowering, const ir::Node& node) {
  return std::ranges::any_of(node.Inputs(DataSlot(node)),
                             [&](ir::Operand input) { return lowering.IsOnlyImage(input.value); });
}

std::string DeclineAlongAxis(const NodeView& view) {
  if (view.Has("AxisTensor")) return "its axis is a tensor";
  if (!view.Attr<std::vector<int64_t>>("decrease_axis", {}).empty()) return "it drops an axis";
  RequireImageAxes(view.node);
  return "";
}

// Ops that only copy run their own kernel, on whichever layout is there.
void LowerAlongAxis(Lowering& lowering, const NodeView& view) {
  ir::Node node = view.node;
  const bool as_image = AnyIsOnlyImage(lowering, node);
  for (auto& [slot, value] : node.inputs) {
    value =
        as_image && slot.value() == DataSlot(node) ? lowering.Image(value) : lowering.Plain(value);
  }
  if (as_image) {
    ir::Context& context = *view.graph.context;
    std::vector<int64_t> axes;
    for (const int64_t axis : view.Attr<std::vector<int64_t>>("axes", {}))
      axes.push_back(ImageAxis(axis));
    node.attrs = node.Is("slice")
                     ? context.With(node.attrs, "axes", context.Ints(axes))
                     : context.With(node.attrs, "axis",
                                    context.Int(ImageAxis(view.Attr<int64_t>("axis", 0))));
    for (ir::Operand& output : node.outputs) output.value = lowering.NewImage(output.value, {});
  }
  lowering.AddStep(std::move(node), nullptr);
}

void LowerConcat(Lowering& lowering, const NodeView& view) {
  if (ImageAxis(view.Attr<int64_t>("axis", 0)) != 3 || !AnyIsOnlyImage(lowering, view.node)) {
    return LowerAlongAxis(lowering, view);
  }
  NewLayers made;
  made.facts.batch = lowering.FactsOf(view.Input("X")).batch;
  std::vector<ConcatInput> images;
  bool channels_known = true;
  for (const ir::Operand& input : view.node.inputs) {
    channels_known &= lowering.FactsOf(input.value).channels > 0;
    made.facts.channels += lowering.FactsOf(input.value).channels;
    images.push_back(lowering.TakeForConcat(input.value, made.reads));
  }
  if (!channels_known || made.facts.channels > INT32_MAX) made.facts.channels = 0;
  made.layers = {MakeConcat(std::move(images))};
  lowering.AddLayers(std::move(made), view.result());
}

std::string DeclineTranspose(const NodeView& view) {
  Shape sorted(view.Attr<std::vector<int64_t>>("axis", {}));
  std::ranges::sort(sorted);
  for (int i = 0; i < sorted.rank(); ++i) {
    if (sorted[i] != i) return "its axes are not a plain permutation";
  }
  return "";
}

void LowerTranspose(Lowering& lowering, const NodeView& view) {
  ir::ValueId x = view.Input("X");
  ir::ValueId out = view.result();
  Shape permutation(view.Attr<std::vector<int64_t>>("axis", {}));
  if (permutation.rank() == 4 && lowering.IsOnlyImage(x)) {
    x = lowering.Image(x);
    for (int64_t& axis : permutation) axis = ImageAxis(axis);
  } else {
    x = lowering.Plain(x);
    if (permutation == Shape{0, 3, 1, 2}) {
      permutation = {0, 1, 2, 3};
      out = lowering.NewImage(out, {});
    }
  }
  lowering.AddStep(view.graph.MakeNode("simd.transpose", {{"X", x}}, {{"Out", out}}),
                   MakeTranspose(permutation));
}

std::string DeclineArgMax(const NodeView& view) {
  const bool over_channels = view.node.inputs.size() == 1 && !view.Attr<bool>("flatten", false) &&
                             ImageAxis(view.Attr<int64_t>("axis", -1)) == 3;
  return over_channels ? "" : "it is not over the channels";
}

// The indices are found in the chain that makes the image, and then given their type and shape.
void LowerArgMax(Lowering& lowering, const NodeView& view) {
  const ir::ValueId image = lowering.AddUnnamedLayer(MakeArgMax(), view.Input("X"));
  ir::Node node = view.graph.MakeNode("simd.indices", {{"X", image}}, {{"Out", view.result()}},
                                      view.node.attrs);
  node.origin = view.node.origin;
  lowering.AddStep(std::move(node), MakeIndices());
}

// The op runs its reference kernel, so one image among inputs of any types is enough.
std::string DeclineShapeReader(const NodeView& view) {
  const auto is_image = [&](ir::Operand input) {
    return view.graph.TypeOf(input.value).IsFloatImage();
  };
  if (std::ranges::any_of(view.node.inputs, is_image)) return "";
  return delegates::CheckFloatImage("its input", view.graph.TypeOf(view.node.inputs[0].value));
}

// Saves turning an image back for an op that never looks at its elements.
void LowerShapeReader(Lowering& lowering, const NodeView& view) {
  ir::Node node = view.node;
  for (auto& [slot, value] : node.inputs) {
    const bool only_shape = ops::FindOp(node.type.value())->ReadsOnlyShapeOf(slot.value());
    value = only_shape ? lowering.ShapeOf(value) : lowering.Plain(value);
  }
  lowering.AddStep(std::move(node), nullptr);
}

}  // namespace

const Rule kShapeReaderRule{"", {.output = ""}, DeclineShapeReader, LowerShapeReader};

std::span<const Rule> ImageRules() {
  // Convolution and pooling refuse another rank themselves, so it need not be known.
  constexpr Signature kConv{.inputs = "Input Filter Bias?", .output = "Output"};
  constexpr Signature kImage{"X", Signature::kImages};
  static constexpr Rule kRules[] = {
      {"conv2d", kConv, DeclineConv, LowerConv},
      {"conv2d_transpose", kConv, DeclineConv, LowerConv},
      {"batch_norm",
       {"X Scale? Bias? Mean Variance", Signature::kImages, "Y"},
       DeclineBatchNorm,
       LowerBatchNorm},
      {"pool2d", {"X"}, DeclinePool, LowerPool},
      {"reduce_mean", kImage, DeclineMean, LowerMean},
      {"nearest_interp_v2", kImage, DeclineResize, LowerResize},
      {"bilinear_interp_v2", kImage, DeclineResize, LowerResize},
      {"concat", kImage, DeclineAlongAxis, LowerConcat},
      {"split", kImage, DeclineAlongAxis, LowerAlongAxis},
      {"slice", {"Input", Signature::kImages}, DeclineAlongAxis, LowerAlongAxis},
      {"transpose2", {"X"}, DeclineTranspose, LowerTranspose},
      {"arg_max", {"X", Signature::kImages, ""}, DeclineArgMax, LowerArgMax},
  };
  return kRules;
}

}  // namespace oarlock::simd
