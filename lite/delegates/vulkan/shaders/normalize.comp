// Softmax and the norms: gathers a row's statistics, and then maps each element by them.
#version 450
#extension GL_GOOGLE_include_directive : require
#define OWN_PARAMS RowParams
#include "tensors.glsl"
#include "rows.glsl"

// Paddle's softmax raises what lies further below the maximum to this.
const vec4 kSoftmaxFloor = vec4(-64);

void main() {
  if (GroupIndex() >= params.group_count) return;
  FindRow(GroupIndex());
  const int end = RowLength();
  const bool is_softmax = own.function <= kLogSoftmax;
  float shift = 0;
  if (own.function != kDivideByRootMeanSquare) shift = Fold(is_softmax ? kLargest : kSum, 0, end);
  if (!is_softmax) shift /= end;

  float sum = 0;
  for (int element = slice; element < end; element += 4 * slices) {
    const vec4 x = FourElements(element, end, is_softmax ? -kInfinity : shift) - shift;
    sum += JoinLanes(kSum, is_softmax ? exp(x) : x * x);
  }
  sum = JoinSlices(kSum, sum);
  const float factor = is_softmax ? 1 / sum : inversesqrt(sum / end + own.epsilon);

  for (int element = slice; element < end; element += 4 * slices) {
    vec4 x = FourElements(element, end, 0) - shift;
    if (is_softmax) x = AtLeast(x, kSoftmaxFloor);
    x = own.function == kLogSoftmax ? x - log(sum) : (is_softmax ? exp(x) : x) * factor;
    [[dont_unroll]] for (int i = 0; i < 4 && element + i * slices < end; ++i, x = x.yzwx) {
      FinishOne(ivec4(row, InRow(element + i * slices)), x.x);
    }
  }
}
