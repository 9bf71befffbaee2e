// Pooling, with the windows of ops::PoolWindowAt().
#version 450
#extension GL_GOOGLE_include_directive : require
#define OWN_PARAMS PoolParams
#include "tensors.glsl"
#include "each_vector.glsl"

vec4 Compute(ivec4 at, int lanes) {
  const Window window = own.window;
  const ivec2 first = at.yz * window.stride - window.padding;
  const ivec2 last = min(first + window.kernel, window.source_size + window.padding);
  ivec2 start = max(first, 0);
  ivec2 end = min(last, window.source_size);
  if (own.is_adaptive != 0) {
    start = at.yz * window.source_size / params.dims.yz;
    end = ((at.yz + 1) * window.source_size + params.dims.yz - 1) / params.dims.yz;
  }
  vec4 total = vec4(own.is_max != 0 ? -kLargestFloat : 0);
  for (int y = start.x; y < end.x; ++y) {
    for (int x = start.y; x < end.y; ++x) {
      const vec4 pixel = LoadAt(0, ivec4(at.x, y, x, at.w), lanes);
      total = own.is_max != 0 ? mix(pixel, total, greaterThan(total, pixel)) : total + pixel;
    }
  }
  if (own.is_max != 0) return total;
  const vec2 divisor = own.counts_whole_window != 0 ? window.kernel
                       : own.counts_padding != 0    ? last - first
                                                    : end - start;
  return total / (divisor.x * divisor.y);
}
