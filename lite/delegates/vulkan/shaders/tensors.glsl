// The bindings that all shaders share, and reading and writing elements through them. The includer
// defines OWN_PARAMS. With HALVES, a tensor that is not wide holds float16.
#extension GL_EXT_control_flow_attributes : require
#ifdef HALVES
#extension GL_EXT_shader_16bit_storage : require
#endif

#include "params.h"

layout(binding = 0, std140) uniform Params {
  CommonParams shared_params;
  OWN_PARAMS own;
};
#define params shared_params

layout(binding = 1) writeonly buffer ResultFloats { float at[]; } result_floats;
layout(binding = 1) writeonly buffer ResultVectors { vec4 at[]; } result_vectors;
layout(binding = 2) readonly buffer Floats { float at[]; } floats[kMostOperands];
layout(binding = 2) readonly buffer Vectors { vec4 at[]; } vectors[kMostOperands];

// A Packed is four elements as a tensor that is not wide holds them.
#ifdef HALVES
layout(binding = 1) writeonly buffer ResultHalves { float16_t at[]; } result_halves;
layout(binding = 1) writeonly buffer ResultPacked { uvec2 at[]; } result_packed;
layout(binding = 2) readonly buffer Halves { float16_t at[]; } halves[kMostOperands];
layout(binding = 2) readonly buffer PackedHalves { uvec2 at[]; } packed_halves[kMostOperands];
#define Packed uvec2
Packed Pack(vec4 x) { return uvec2(packHalf2x16(x.xy), packHalf2x16(x.zw)); }
vec4 Unpack(Packed x) { return vec4(unpackHalf2x16(x.x), unpackHalf2x16(x.y)); }
Packed LoadPacked(int operand, int index) { return packed_halves[operand].at[index >> 2]; }
bool HoldsHalves(int operand) { return params.operands[operand].is_wide == 0; }
#else
#define Packed vec4
Packed Pack(vec4 x) { return x; }
vec4 Unpack(Packed x) { return x; }
Packed LoadPacked(int operand, int index) { return vectors[operand].at[index >> 2]; }
#endif

const float kLargestFloat = 3.402823466e38;
#define kInfinity uintBitsToFloat(0x7f800000u)

// A dispatch folds its groups into two dimensions, so the last few may be past group_count.
int GroupIndex() { return int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x); }

int Dot(ivec4 a, ivec4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
int DivideUp(int a, int b) { return (a + b - 1) / b; }

// Takes the last digit off a number that is not negative.
int TakeDigit(inout int number, int base) {
  const int rest = int(uint(number) / uint(base));
  const int digit = number - rest * base;
  number = rest;
  return digit;
}

#ifdef OUTER_COORDINATES
ivec4 outer_coordinates;
#else
const ivec4 outer_coordinates = ivec4(0);
#endif

int IndexIn(Place place, ivec4 at) {
  return place.offset + Dot(at, place.strides) + Dot(outer_coordinates, place.outer_strides);
}
int IndexOf(int operand, ivec4 at) { return IndexIn(params.operands[operand], at); }

// Whether LoadPacked() can read the operand.
bool IsPacked(int operand) {
#ifdef HALVES
  if (!HoldsHalves(operand)) return false;
#endif
  return params.operands[operand].is_vector != 0;
}

float LoadOne(int operand, int index) {
#ifdef HALVES
  if (HoldsHalves(operand)) return float(halves[operand].at[index]);
#endif
  return floats[operand].at[index];
}

// The lanes past the first `lanes` repeat the last of those.
vec4 Load(int operand, int index, int lanes) {
  if (params.operands[operand].is_vector != 0) {
#ifdef HALVES
    if (HoldsHalves(operand)) return Unpack(LoadPacked(operand, index));
#endif
    return vectors[operand].at[index >> 2];
  }
  const ivec4 at =
      index + min(ivec4(0, 1, 2, 3), max(lanes - 1, 0)) * params.operands[operand].strides.w;
#ifdef HALVES
  if (HoldsHalves(operand)) {
    return vec4(float(halves[operand].at[at.x]), float(halves[operand].at[at.y]),
                float(halves[operand].at[at.z]), float(halves[operand].at[at.w]));
  }
#endif
  return vec4(floats[operand].at[at.x], floats[operand].at[at.y], floats[operand].at[at.z],
              floats[operand].at[at.w]);
}

vec4 LoadAt(int operand, ivec4 at, int lanes) { return Load(operand, IndexOf(operand, at), lanes); }

void StoreOne(int index, float x) {
#ifdef HALVES
  if (params.result.is_wide == 0) {
    result_halves.at[index] = float16_t(x);
    return;
  }
#endif
  result_floats.at[index] = x;
}

void Store(int index, vec4 x, int lanes) {
  if (lanes <= 0) return;
  if (params.result.is_vector == 0) {
    [[unroll]] for (int lane = 0; lane < 4; ++lane) {
      if (lane < lanes) StoreOne(index + lane * params.result.strides.w, x[lane]);
    }
    return;
  }
#ifdef HALVES
  if (params.result.is_wide == 0) {
    result_packed.at[index >> 2] = Pack(x);
    return;
  }
#endif
  result_vectors.at[index >> 2] = x;
}
