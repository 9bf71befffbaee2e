// Copies a tensor through the post-ops. With other strides on the two sides, it also transposes,
// slices, joins and broadcasts.
#version 450
#extension GL_GOOGLE_include_directive : require
#define OWN_PARAMS ElementwiseParams
#define OUTER_COORDINATES
#define ALL_FUNCTIONS
#include "tensors.glsl"
#include "each_vector.glsl"

vec4 Compute(ivec4 at, int lanes) {
  const int first = IndexOf(0, at);
  vec4 sum = Load(0, first, lanes);
  int part = 1;
  // Four loads are under way at once.
  for (; part + 4 <= own.parts && params.operands[0].is_vector != 0; part += 4) {
    const ivec4 index = (first + (part + ivec4(0, 1, 2, 3)) * own.part_stride) >> 2;
    sum += (vectors[0].at[index.x] + vectors[0].at[index.y]) +
           (vectors[0].at[index.z] + vectors[0].at[index.w]);
  }
  for (; part < own.parts; ++part) sum += Load(0, first + part * own.part_stride, lanes);
  return sum;
}
