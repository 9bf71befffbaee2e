// The layers that work on narrow numbers. An image of levels has a byte for each channel, and each
// of its pixels is padded to whole words. So its shape does not tell its channels, and whoever
// makes a layer that reads one must know that they fit.
#pragma once

#include "lite/delegates/simd/layers/image_layers.h"

namespace oarlock::simd {

// A convolution of one group. With integer arithmetic it reads levels that stand for `step` each,
// and else floats.
LayerPtr MakeNarrowConv(const Arithmetic& arithmetic, const ops::ConvAttrs& attrs,
                        ConstantPtr filter, const Constant* bias, float step = 1);
// The filter is [channels, 1, height, width].
LayerPtr MakeIntegerDepthwise(Terms terms, const ops::ConvAttrs& attrs, ConstantPtr filter,
                              const Constant* bias, float step);

// It takes no post-ops.
LayerPtr MakeQuantize(int64_t channels, LevelStore levels);
LayerPtr MakeDequantize(int64_t channels, float step);

// Convert `pixels` of `channels` each. The first needs room for all their levels in `scratch`,
// unless the channels fill whole words.
void QuantizePixels(const LevelStore& levels, const float* in, int64_t pixels, int64_t channels,
                    float* scratch, float* out);
void DequantizePixels(float step, const float* in, int64_t pixels, int64_t channels, float* out);

// The sink of a band of a layer that can store levels. It leaves floats as they are.
inline NarrowSink NarrowSinkOf(const Schedule& schedule, const Band& band) {
  return {.sink = band.sink,
          .levels = schedule.levels,
          .out_stride = schedule.out_pixel_size(),
          .residual_stride = schedule.residual_pixel_size(),
          .columns = schedule.geometry.out_channels,
          .factor = 1};
}

}  // namespace oarlock::simd
