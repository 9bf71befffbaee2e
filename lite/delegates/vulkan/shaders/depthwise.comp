// A convolution with one filter for each channel. Operand 1 is [tap, channel], in whole vectors.
#version 450
#extension GL_GOOGLE_include_directive : require
#define OWN_PARAMS Window
#include "tensors.glsl"
#include "each_vector.glsl"

// If it is not 0, the window is a square of this side and the image is packed. All the loads of a
// window are then under way at once.
layout(constant_id = 0) const int kSide = 0;

vec4 Compute(ivec4 at, int lanes) {
  const ivec2 corner = at.yz * own.stride - own.padding;
  const ivec4 strides = params.operands[0].strides;
  const int channel = IndexOf(0, ivec4(at.x, 0, 0, at.w));
  const int tap_stride = params.operands[1].strides.z;
  vec4 sum = vec4(0);
  if (kSide != 0) {
    [[unroll]] for (int tap = 0; tap < kSide * kSide; ++tap) {
      const ivec2 pixel = corner + ivec2(tap / max(kSide, 1), tap % max(kSide, 1)) * own.dilation;
      const bool is_inside = all(lessThan(uvec2(pixel), uvec2(own.source_size)));
      const Packed x = LoadPacked(0, channel + (is_inside ? pixel.x * strides.y + pixel.y * strides.z : 0));
      sum += Unpack(is_inside ? x : Packed(0)) * Unpack(LoadPacked(1, tap * tap_stride + at.w));
    }
    return sum;
  }
  for (int row = 0; row < own.kernel.x; ++row) {
    for (int column = 0; column < own.kernel.y; ++column) {
      const ivec2 pixel = corner + ivec2(row, column) * own.dilation;
      if (any(greaterThanEqual(uvec2(pixel), uvec2(own.source_size)))) continue;
      sum += Load(0, channel + pixel.x * strides.y + pixel.y * strides.z, lanes) *
             Unpack(LoadPacked(1, (row * own.kernel.y + column) * tap_stride + at.w));
    }
  }
  return sum;
}
