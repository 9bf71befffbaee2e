// quantize_levels and dequantize_levels. ArrangeQuantization() has put one of the latter right in
// front of each layer that can work on integers, so that its step starts there.
#include "lite/delegates/simd/layers/narrow_layers.h"
#include "lite/delegates/simd/lowering/lowering.h"
#include "lite/delegates/simd/lowering/rules.h"
#include "lite/passes/quantization.h"

namespace oarlock::simd {
namespace {

std::string DeclineLevels(const NodeView& view) {
  if (view.Has("Scale")) return "it has no single, known scale";
  if (view.node.Is("quantize_levels")) {
    ops::QuantizerOf(view.node);
    return "";
  }
  return view.TypeOf("X").dtype == DataType::kInt8 ? "" : "its input is not known to be int8";
}

// The layer that alone reads the result of `dequantize`, if it can take the levels in its place.
const ir::Node* IntegerReader(const Lowering& lowering, const NodeView& dequantize) {
  const ir::Node* reader = lowering.Fusable(dequantize.result());
  if (reader == nullptr || !ir::TakesLevels(dequantize.graph, *reader)) return nullptr;
  return reader->Input(reader->Input("Filter") != ir::kNoValue ? "Input" : "X") ==
                 dequantize.result()
             ? reader
             : nullptr;
}

void LowerQuantize(Lowering& lowering, const NodeView& view) {
  const ir::Node* next = lowering.Fusable(view.result());
  const ir::Node* reader = next != nullptr ? IntegerReader(lowering, {view.graph, *next}) : nullptr;
  if (reader != nullptr && reader->Input("Filter") == ir::kNoValue) {
    lowering.Fuse(*next);
    lowering.Fuse(*reader);
    const LeftLevels levels{{ops::QuantizerOf(view.node)}, next->attrs.GetAttr<float>("scale", 1)};
    return LowerProduct(lowering, {view.graph, *reader}, view.Input("X"), &levels);
  }
  if (!lowering.TryAddQuantize(view.node, view.Input("X")))
    lowering.AddStep(lowering.WithPlainInputs(view.node), nullptr);
}

void LowerDequantize(Lowering& lowering, const NodeView& view) {
  const ir::ValueId levels = view.Input("X");
  if (!lowering.HasImage(levels)) return lowering.AddStep(view.node, nullptr);
  const ImageFacts facts = lowering.FactsOf(levels);
  const auto step = view.Attr<float>("scale", 1);
  const ir::Node* reader = IntegerReader(lowering, view);
  if (reader != nullptr && InputChannelsOf({view.graph, *reader}) == facts.channels) {
    lowering.Fuse(*reader);
    return LowerConvolution(lowering, {view.graph, *reader}, levels, step);
  }
  lowering.AddLayers({{MakeDequantize(facts.channels, step)}, levels, {}, facts}, view.result());
}

}  // namespace

int64_t InputChannelsOf(const NodeView& conv) {
  const Constant* filter = conv.Weights("Filter");
  if (filter == nullptr || filter->shape().rank() != 4) return 0;
  if (conv.node.Is("conv2d_transpose")) return filter->shape()[0];
  return conv.node.Is("conv2d") ? filter->shape()[1] * ops::ConvAttrs(conv.node.attrs).groups : 0;
}

std::span<const Rule> LevelRules() {
  static constexpr Rule kRules[] = {
      {"quantize_levels", {.inputs = "X", .output = ""}, DeclineLevels, LowerQuantize},
      {"dequantize_levels", {}, DeclineLevels, LowerDequantize},
  };
  return kRules;
}

}  // namespace oarlock::simd
