// The makers of all layers. Filters and biases are float32 constants of fitting shapes; a bias may
// be null.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "lite/delegates/simd/layers/layer.h"
#include "lite/ops/layers/conv.h"
#include "lite/ops/layers/pool.h"

namespace oarlock::simd {

using LayerPtr = std::shared_ptr<const Layer>;

// Whether a convolution maps each pixel by itself, and keeps their places.
inline bool IsPointwise(const ops::ConvAttrs& attrs, const Shape& filter) {
  return filter.Slice(2, 4) == Shape{1, 1} && attrs.strides == Shape{1, 1} &&
         attrs.pads_begin == Shape{0, 0} && attrs.pads_end == Shape{0, 0};
}

LayerPtr MakeDenseConv(const ops::ConvAttrs& attrs, ConstantPtr filter, const Constant* bias);
// A 1x1 one of one group, with no stride and no padding, after what MakeGate() does.
LayerPtr MakeGatedConv(ir::ValueId gate, float offset, const ops::ConvAttrs& attrs,
                       ConstantPtr filter, const Constant* bias);
// One that reads the channels-first tensor `planes`, if its filter suits.
bool SuitsPlanarConv(const ops::ConvAttrs& attrs, const Shape& filter);
LayerPtr MakePlanarConv(ir::ValueId planes, const ops::ConvAttrs& attrs, ConstantPtr filter,
                        const Constant* bias);
// The filter is [channels, 1, height, width].
inline constexpr int64_t kTallestDepthwiseWindow = 64;
LayerPtr MakeDepthwiseConv(const ops::ConvAttrs& attrs, ConstantPtr filter, const Constant* bias);

// Gives x * factor + offset, with one pair for each channel.
LayerPtr MakeChannelAffine(const std::vector<float>& factors, const std::vector<float>& offsets);

// A transposed convolution of one group and no dilation is a dense one, which makes a block of
// stride x stride pixels for each position, and then a layer that lays those blocks out.
struct TransposedConv {
  ops::ConvAttrs attrs;
  ConstantPtr filter;
  ConstantPtr bias;  // May be null.
  LayerPtr spread;
};
TransposedConv MakeTransposedConv(const ops::ConvAttrs& attrs, const ConstantPtr& filter,
                                  const Constant* bias);

LayerPtr MakePool(const ops::PoolAttrs& attrs);
// `node` is the bilinear_interp_v2.
LayerPtr MakeBilinearResize(ir::Node node);

// Concatenates images along their channels, each after its nearest or bilinear `resize`, if it has
// one.
struct ConcatInput {
  ir::ValueId value;
  std::optional<ir::Node> resize;
  int64_t channels = 0;  // 0 if unknown.
};
LayerPtr MakeConcat(std::vector<ConcatInput> images);
// Adds an image, after its nearest resize, to the input. Their shapes are broadcast.
LayerPtr MakeAddResized(ConcatInput image);
// Adds a 3x3 convolution of each image, after its nearest resize and with a padding of 1.
LayerPtr MakeAddEnlargedConv(std::vector<ConcatInput> images, std::span<const ConstantPtr> filters);
// A concatenation followed by a 1x1 convolution of one group, with no stride and no padding.
LayerPtr MakeJoinedConv(std::vector<ConcatInput> images, const ops::ConvAttrs& attrs,
                        ConstantPtr filter, const Constant* bias);

// Reads a channels-first tensor. One of a lower rank starts at `axis`, as in broadcasting, or is an
// Error if `axis` is kWholeImage.
inline constexpr int64_t kWholeImage = INT64_MIN;
LayerPtr MakeToChannelsLast(ir::ValueId planes, int64_t axis);
// One channel, whose bits are the int32 index of the first largest. It takes no post-ops.
LayerPtr MakeArgMax();
// Only applies its post-ops.
LayerPtr MakeIdentity();
// Multiplies by `gate`, an image of one pixel with the input's batch and channels, plus `offset`.
LayerPtr MakeGate(ir::ValueId gate, float offset);
// Checks that `gate` against the channels-first `input`. When computing, returns the factors.
const float* GateFactors(runtime::KernelContext& op, ir::ValueId gate, float offset,
                         const Shape& input);
// Repeats each of the input's `channels` in place.
LayerPtr MakeChannelRepeat(int64_t channels, int64_t times);

}  // namespace oarlock::simd
