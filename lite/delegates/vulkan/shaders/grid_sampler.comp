// Reads an image at the positions in operand 1, as ops::GridAttrs::Position() places them.
#version 450
#extension GL_GOOGLE_include_directive : require
#define OWN_PARAMS GridParams
#include "tensors.glsl"
#include "each_vector.glsl"

float Position(float coordinate, int dim) {
  const float margin = own.align_corners != 0 ? 0 : 0.5;
  const float span = own.align_corners != 0 ? dim - 1 : dim;
  precise float position = (coordinate + 1) * (span * 0.5) - margin;
  if (own.reflects != 0 && span > 0) {
    const float folded = mod(abs(position + margin), 2 * span);
    position = min(folded, 2 * span - folded) - margin;
  }
  if (own.clamps != 0 && !isnan(position)) position = clamp(position, 0, dim - 1);
  if (own.is_nearest == 0) return position;
  return trunc(position) + sign(position) * step(0.5, fract(abs(position)));
}

vec4 Compute(ivec4 at, int lanes) {
  const vec2 position = vec2(Position(LoadOne(1, IndexOf(1, ivec4(at.xyz, 1))), own.source_size.x),
                             Position(LoadOne(1, IndexOf(1, ivec4(at.xyz, 0))), own.source_size.y));
  vec4 sum = vec4(0);
  if (!all(greaterThan(position, vec2(-1))) || !all(lessThan(position, vec2(own.source_size)))) {
    return sum;
  }
  const vec2 low = floor(position);
  [[unroll]] for (int corner = 0; corner < 4; ++corner) {
    const ivec2 move = ivec2(corner >> 1, corner & 1);
    const ivec2 pixel = ivec2(low) + move;
    const vec2 weight = mix(1 - (position - low), position - low, bvec2(move));
    if (all(lessThan(uvec2(pixel), uvec2(own.source_size))) && weight.x * weight.y != 0) {
      sum += LoadAt(0, ivec4(at.x, pixel, at.w), lanes) * (weight.x * weight.y);
    }
  }
  return sum;
}
