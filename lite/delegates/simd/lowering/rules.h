// Which nodes the delegate takes, and what it makes of each.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lite/delegates/common/signature.h"
#include "lite/delegates/simd/layers/image_layers.h"
#include "lite/ops/math/unary.h"

namespace oarlock::simd {

class Lowering;
struct LeftLevels;

using delegates::NodeView;
using delegates::Signature;

struct Rule {
  std::string_view type;
  Signature signature;
  // For a node that fits the signature: the reason to decline it, or an empty text. May be null.
  std::string (*decline)(const NodeView&);
  void (*lower)(Lowering&, const NodeView&);
  bool takes_several_outputs = false;
};

std::span<const Rule> ElementwiseRules();
std::span<const Rule> ImageRules();
std::span<const Rule> LayoutRules();
std::span<const Rule> LevelRules();
std::span<const Rule> ProductRules();
std::span<const Rule> TensorRules();
// For the ops that ParseUnary() knows, and for those that read only the shape of a tensor.
extern const Rule kUnaryRule;
extern const Rule kShapeReaderRule;

// What the node does to `x`, if it maps each element by one formula. That includes arithmetic with
// a constant that has one element.
std::optional<ops::Unary> AsUnary(const NodeView& view, ir::ValueId x);

// These read `input` in place of the node's own. With a `step` or `levels` they work on integers:
// the convolution's input is then an image of levels, and the product quantises its own.
void LowerConvolution(Lowering& lowering, const NodeView& view, ir::ValueId input,
                      std::optional<float> step);
void LowerProduct(Lowering& lowering, const NodeView& view, ir::ValueId input,
                  const LeftLevels* levels);
// If a narrow 1x1 convolution alone reads `gated`, which is `x` times the image `gate` plus
// `offset`, fuses that and adds the layer that does both.
bool TryLowerGatedConv(Lowering& lowering, ir::ValueId gated, ir::ValueId x, ir::ValueId gate,
                       float offset);
// Whether a convolution of these joined images gains by taking some apart, and its layers then.
bool HasEnlargedParts(std::span<const ConcatInput> images, const ops::ConvAttrs& attrs,
                      const Shape& filter);
std::vector<LayerPtr> LayersByParts(std::span<const ConcatInput> images,
                                    const ops::ConvAttrs& attrs, const ConstantPtr& filter,
                                    const Constant* bias);
// 0 unless the node is a convolution with a constant filter.
int64_t InputChannelsOf(const NodeView& conv);

}  // namespace oarlock::simd
