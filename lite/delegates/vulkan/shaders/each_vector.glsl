// The frame of a shader in which each thread computes one vector of the result. The includer
// defines Compute().
layout(local_size_x = kGroupThreads) in;

const int kAtOnce = 1;
#include "post_ops.glsl"

vec4 Compute(ivec4 at, int lanes);

void main() {
  int rest = GroupIndex() * kGroupThreads + int(gl_LocalInvocationIndex);
  ivec4 at;
  at.w = 4 * TakeDigit(rest, DivideUp(params.dims.w, 4));
  at.z = TakeDigit(rest, params.dims.z);
  at.y = TakeDigit(rest, params.dims.y);
  at.x = TakeDigit(rest, params.dims.x);
#ifdef OUTER_COORDINATES
  outer_coordinates = ivec4(0);
  if (rest != 0) {
    [[unroll]] for (int i = 3; i >= 0; --i) outer_coordinates[i] = TakeDigit(rest, own.outer_dims[i]);
  }
#endif
  if (rest != 0) return;
  coordinates[0] = at;
  lane_counts[0] = min(params.dims.w - at.w, 4);
  values[0] = Compute(at, lane_counts[0]);
  Finish(0);
}
