// Nearest and bilinear resizing, with the positions of ops::NearestSource() and LinearSourceAt().
#version 450
#extension GL_GOOGLE_include_directive : require
#define OWN_PARAMS ResizeParams
#include "tensors.glsl"
#include "each_vector.glsl"

vec4 Compute(ivec4 at, int lanes) {
  const ivec2 last = own.source_size - 1;
  precise vec2 position = own.ratio * vec2(at.yz);
  if (own.is_nearest != 0) {
    if (own.align_corners != 0) position = floor(position) + step(0.5, fract(position));
    return LoadAt(0, ivec4(at.x, ivec2(min(position, vec2(last))), at.w), lanes);
  }
  if (own.half_pixel != 0) position = max(own.ratio * (vec2(at.yz) + 0.5) - 0.5, 0);
  position = min(position, vec2(last));
  const ivec2 low = ivec2(position);
  const ivec2 high = min(low + 1, last);
  const vec2 weight = position - vec2(low);
  vec4 rows[2];
  [[unroll]] for (int i = 0; i < 2; ++i) {
    const int y = i == 0 ? low.x : high.x;
    rows[i] = LoadAt(0, ivec4(at.x, y, low.y, at.w), lanes) * (1 - weight.y) +
              LoadAt(0, ivec4(at.x, y, high.y, at.w), lanes) * weight.y;
  }
  return rows[0] * (1 - weight.x) + rows[1] * weight.x;
}
