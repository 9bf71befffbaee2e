// The ops that work on channels-last images.
#include <algorithm>

#include "lite/delegates/simd/layers/narrow_layers.h"
#include "lite/delegates/simd/lowering/lowering.h"
#include "lite/delegates/simd/lowering/rules.h"
#include "lite/ops/layers/resize.h"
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

// Whether it maps each pixel by one matrix.
bool IsOneMatrix(const NodeView& view) {
  if (!view.node.Is("conv2d")) return false;
  const ops::ConvAttrs attrs(view.node.attrs);
  return attrs.groups == 1 && IsPointwise(attrs, view.Weights("Filter")->shape());
}

// The arithmetic for a convolution of floats, if a narrow one is faster or saves memory.
std::optional<Arithmetic> NarrowArithmetic(const Settings& settings, const ops::ConvAttrs& attrs,
                                           const Constant& filter) {
  const Shape& shape = filter.shape();
  const auto narrow = NarrowMatrix::ForFloats(settings, filter, /*column_axis=*/0);
  if (!narrow || attrs.groups != 1 || shape[1] % TermsInWord(narrow->terms) != 0)
    return std::nullopt;
  // Only AMX beats what Winograd's algorithm saves.
  const bool suits_winograd = attrs.strides == Shape{1, 1} && std::max(shape[2], shape[3]) >= 3;
  return suits_winograd && narrow->tiles == nullptr ? std::nullopt : narrow;
}

LayerPtr DenseLayer(Lowering& lowering, const ops::ConvAttrs& attrs, const ConstantPtr& filter,
                    const Constant* bias, std::optional<float> step) {
  const std::optional<Arithmetic> narrow =
      step ? lowering.IntegerArithmetic() : NarrowArithmetic(lowering.settings(), attrs, *filter);
  return narrow ? MakeNarrowConv(*narrow, attrs, filter, bias, step.value_or(1))
                : MakeDenseConv(attrs, filter, bias);
}

void LowerConv(Lowering& lowering, const NodeView& view) {
  LowerConvolution(lowering, view, view.Input("Input"), std::nullopt);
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

std::string DeclineResize(const NodeView& view) {
  return ops::ResizeAttrs(view.node.attrs).channels_last ? kNotChannelsFirst : "";
}

// A feature pyramid adds an enlarged image to one that a chain has just made. That chain then goes
// on through the sum, so its image is never stored.
bool TryLowerAsAddend(Lowering& lowering, const NodeView& view, NewLayers& made) {
  const ir::Node* add = lowering.Fusable(view.result());
  if (!view.node.Is("nearest_interp_v2") || add == nullptr || !add->Is("elementwise_add"))
    return false;
  const ir::ValueId other = add->Input(add->Input("X") == view.result() ? "Y" : "X");
  const ImageFacts facts = lowering.FactsOf(other);
  if (!lowering.IsChainFor(other, *add) || facts.is_pixel || facts.channels == 0 ||
      facts.channels != made.facts.channels || facts.batch != made.facts.batch) {
    return false;
  }
  made.input = other;
  made.layers = {
      MakeAddResized({made.reads.emplace_back(lowering.Image(view.Input("X"))), view.node})};
  lowering.AddLayers(std::move(made), lowering.Fuse(*add));
  return true;
}

void LowerResize(Lowering& lowering, const NodeView& view) {
  const ir::ValueId x = view.Input("X");
  NewLayers made{.facts = lowering.FactsOf(x)};
  made.facts.is_pixel = false;
  for (const auto [slot, value] : view.node.inputs) {
    if (slot.value() != "X") made.reads.push_back(lowering.Plain(value));
  }
  if (TryLowerAsAddend(lowering, view, made)) return;
  // A bilinear resize joins the chain before it, unless its user can read through it.
  const ir::Node* user = lowering.Fusable(view.result());
  const bool is_read_through =
      user != nullptr && (user->Is("concat") || IsOneMatrix({view.graph, *user}));
  if (view.node.Is("bilinear_interp_v2") && !is_read_through) {
    made.input = x;
    made.layers = {MakeBilinearResize(view.node)};
    return lowering.AddLayers(std::move(made), view.result());
  }
  const ConcatInput resized{made.reads.emplace_back(lowering.Image(x)), view.node};
  made.layers = {MakeConcat({resized})};
  lowering.AddLayers(std::move(made), view.result());
  lowering.OfferJoin(view.result(), {resized});
}

void LowerGridSampler(Lowering& lowering, const NodeView& view) {
  const ir::ValueId x = view.Input("X");
  const bool gives_image = lowering.HasImage(x);
  const ImageFacts facts{lowering.FactsOf(x).channels};
  std::vector<ir::ValueId> reads;
  Source source = lowering.ReadImage(x, kWholeImage, reads);
  ir::Node node = view.graph.MakeNode(
      "", {{"Grid", lowering.Plain(view.Input("Grid"))}},
      {{"Output", gives_image ? lowering.NewImage(view.result(), facts) : view.result()}},
      view.node.attrs);
  for (const ir::ValueId read : reads) node.inputs.push_back({view.graph.context->Str("X"), read});
  lowering.AddStep("grid_sampler", std::move(node),
                   MakeGridSampler(std::move(source), gives_image));
}

void LowerRoiAlign(Lowering& lowering, const NodeView& view) {
  ir::Node node = lowering.WithPlainInputs(view.node, "X");
  node.outputs[0].value =
      lowering.NewImage(view.result(), {lowering.FactsOf(view.Input("X")).channels});
  lowering.AddStep("roi_align", std::move(node), MakeRoiAlign());
}

std::string DeclineDeformableConv(const NodeView& view) {
  const std::string reason = DeclineConv(view);
  return reason.empty() && ops::ConvAttrs(view.node.attrs).groups > 1 ? "it has groups" : reason;
}

void LowerDeformableConv(Lowering& lowering, const NodeView& view) {
  const ConstantPtr filter = view.graph.values[view.Input("Filter")].constant;
  ir::Node node = view.node;
  std::erase_if(node.inputs, [](ir::Operand input) { return input.slot.value() == "Filter"; });
  for (ir::Operand& input : node.inputs) input.value = lowering.Image(input.value);
  PostOpList post_ops;
  node.outputs[0].value =
      lowering.NewImage(lowering.FusePostOps(view.result(), post_ops), {filter->shape()[0]});
  lowering.AddStep("deformable_conv", std::move(node),
                   MakeDeformableConv(view.node, filter, std::move(post_ops)));
}

}  // namespace

void LowerConvolution(Lowering& lowering, const NodeView& view, ir::ValueId input,
                      std::optional<float> step) {
  ops::ConvAttrs attrs(view.node.attrs);
  const ConstantPtr filter = view.graph.values[view.Input("Filter")].constant;
  const Constant* bias = view.Weights("Bias");
  const Shape& shape = filter->shape();
  NewLayers made{.input = input};
  made.facts = lowering.FactsOf(made.input);
  made.facts.channels = shape[0];
  made.facts.is_pixel &= attrs.pads_begin == Shape{0, 0} && attrs.pads_end == Shape{0, 0};
  if (view.node.Is("conv2d_transpose")) {
    const TransposedConv parts = MakeTransposedConv(attrs, filter, bias);
    made.layers = {DenseLayer(lowering, parts.attrs, parts.filter, parts.bias.get(), step),
                   parts.spread};
    made.facts = {.channels = shape[1], .batch = made.facts.batch};
  } else if (step && attrs.groups > 1) {
    made.layers = {
        MakeIntegerDepthwise(lowering.IntegerArithmetic().terms, attrs, filter, bias, *step)};
  } else if (attrs.groups > 1 && shape[1] == 1 && shape[2] <= kTallestDepthwiseWindow) {
    if (shape[0] > attrs.groups)
      made.layers = {MakeChannelRepeat(attrs.groups, shape[0] / attrs.groups)};
    attrs.groups = shape[0];
    made.layers.push_back(MakeDepthwiseConv(attrs, filter, bias));
  } else if (IsOneMatrix(view) && lowering.IsJoin(made.input) &&
             !NarrowArithmetic(lowering.settings(), attrs, *filter)) {
    std::vector<ConcatInput> images =
        lowering.TakeJoin(std::exchange(made.input, ir::kNoValue), made.reads);
    made.layers = {MakeJoinedConv(std::move(images), attrs, filter, bias)};
  } else if (!step && HasEnlargedParts(lowering.JoinedImages(input), attrs, shape) &&
             !NarrowArithmetic(lowering.settings(), attrs, *filter)) {
    made.layers =
        LayersByParts(lowering.TakeJoin(std::exchange(made.input, ir::kNoValue), made.reads), attrs,
                      filter, bias);
  } else if (!step && !lowering.HasImage(input) && SuitsPlanarConv(attrs, shape) &&
             !NarrowArithmetic(lowering.settings(), attrs, *filter)) {
    made.reads = {lowering.Plain(std::exchange(made.input, ir::kNoValue))};
    made.layers = {MakePlanarConv(input, attrs, filter, bias)};
  } else {
    made.layers = {DenseLayer(lowering, attrs, filter, bias, step)};
  }
  lowering.AddLayers(std::move(made), view.result());
}

bool TryLowerGatedConv(Lowering& lowering, ir::ValueId gated, ir::ValueId x, ir::ValueId gate,
                       float offset) {
  // A band has at least some 70 pixels, unless the image is smaller.
  constexpr int64_t kMostOutputs = 64;
  const ir::Node* user = lowering.Fusable(gated);
  if (user == nullptr || !IsOneMatrix({lowering.graph(), *user})) return false;
  const NodeView view{lowering.graph(), *user};
  const ops::ConvAttrs attrs(user->attrs);
  const ConstantPtr filter = view.graph.values[view.Input("Filter")].constant;
  if (filter->shape()[0] > kMostOutputs || NarrowArithmetic(lowering.settings(), attrs, *filter))
    return false;
  NewLayers made{{MakeGatedConv(gate, offset, attrs, filter, view.Weights("Bias"))},
                 x,
                 {gate},
                 lowering.FactsOf(x)};
  made.facts.channels = filter->shape()[0];
  lowering.AddLayers(std::move(made), lowering.Fuse(*user));
  return true;
}

std::span<const Rule> ImageRules() {
  // Convolution and pooling refuse another rank themselves, so it need not be known.
  constexpr Signature kConv{.inputs = "Input Filter Bias?", .output = "Output"};
  constexpr Signature kDeformable{.inputs = "Input Filter Offset Mask?", .output = "Output"};
  constexpr Signature kImage{"X", Signature::kImages};
  static constexpr Rule kRules[] = {
      {"conv2d", kConv, DeclineConv, LowerConv},
      {"conv2d_transpose", kConv, DeclineConv, LowerConv},
      {"batch_norm",
       {"X Scale? Bias? Mean Variance", Signature::kImages, "Y"},
       DeclineBatchNorm,
       LowerBatchNorm},
      {"pool2d", {"X"}, DeclinePool, LowerPool},
      {"nearest_interp_v2", kImage, DeclineResize, LowerResize},
      {"bilinear_interp_v2", kImage, DeclineResize, LowerResize},
      {"grid_sampler", {"X Grid", Signature::kImages, "Output"}, nullptr, LowerGridSampler},
      {"roi_align", {"X ROIs"}, nullptr, LowerRoiAlign},
      {"deformable_conv", kDeformable, DeclineDeformableConv, LowerDeformableConv},
      {"deformable_conv_v1", kDeformable, DeclineDeformableConv, LowerDeformableConv},
  };
  return kRules;
}

}  // namespace oarlock::simd
