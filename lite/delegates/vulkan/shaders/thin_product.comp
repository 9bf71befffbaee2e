// A product with very few rows and a window of one tap. A group takes one row and 32 columns, and
// its threads share out the depth.
#version 450
#extension GL_GOOGLE_include_directive : require
#define OWN_PARAMS ProductParams
#include "tensors.glsl"

layout(local_size_x = kGroupThreads) in;

const int kAtOnce = 1;
#include "post_ops.glsl"
#include "product_frame.glsl"

const int kAcross = 8;
const int kSlices = kGroupThreads / kAcross;
const int kTermsAtOnce = 8;
shared vec4 partial_sums[kGroupThreads];

void main() {
  int rest = GroupIndex();
  if (rest >= params.group_count) return;
  const int thread = int(gl_LocalInvocationIndex);
  const int row = TakeDigit(rest, own.rows);
  const int column = 4 * (kAcross * TakeDigit(rest, DivideUp(own.columns, 4 * kAcross)) + thread % kAcross);
  FindLayer(rest);
  const ivec4 strides = params.operands[0].strides;
  const int left = LeftStart() + Dot(ivec4(PositionOf(row), 0), strides);
  const int right = RightStart() + (column < own.columns ? column : 0);
  const int end = min((part + 1) * own.part_depth, own.depth);

  vec4 sum = vec4(0);
  for (int first = part * own.part_depth + thread / kAcross; first < end; first += kTermsAtOnce * kSlices) {
    Packed weights[kTermsAtOnce];
    [[unroll]] for (int i = 0; i < kTermsAtOnce; ++i) {
      weights[i] = LoadPacked(1, right + min(first + i * kSlices, end - 1) * params.operands[1].strides.z);
    }
    float factors[kTermsAtOnce];
    [[unroll]] for (int i = 0; i < kTermsAtOnce; ++i) {
      factors[i] = LoadOne(0, left + min(first + i * kSlices, end - 1) * strides.w);
    }
    [[unroll]] for (int i = 0; i < kTermsAtOnce; ++i) {
      if (first + i * kSlices < end) sum += factors[i] * Unpack(weights[i]);
    }
  }
  partial_sums[thread] = sum;
  barrier();
  if (thread >= kAcross) return;
  [[unroll]] for (int slice = 1; slice < kSlices; ++slice) sum += partial_sums[slice * kAcross + thread];
  SetResult(0, row, column, sum);
  FinishPart();
}
