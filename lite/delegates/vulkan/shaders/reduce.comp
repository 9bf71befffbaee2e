// Gives one number for each row, or for each part of a row.
#version 450
#extension GL_GOOGLE_include_directive : require
#define OWN_PARAMS RowParams
#include "tensors.glsl"
#include "rows.glsl"

// The first of equal elements wins, and a NaN wins only as the row's first element.
float IndexOfExtreme() {
  const float direction = own.function == kIndexOfLargest ? 1 : -1;
  float best = -kInfinity;
  int best_index = 0;
  for (int element = slice; element < RowLength(); element += 4 * slices) {
    const vec4 four = direction * FourElements(element, RowLength(), -direction * kInfinity);
    [[unroll]] for (int i = 0; i < 4; ++i) {
      if (four[i] > best) {
        best = four[i];
        best_index = element + i * slices;
      }
    }
  }
  const float most = JoinSlices(kLargest, best);
  const float index = JoinSlices(kSmallest, best == most ? best_index : kInfinity);
  return has_row && isnan(Element(0)) ? 0 : index;
}

void main() {
  int group = GroupIndex();
  if (group >= params.group_count) return;
  const int part = TakeDigit(group, own.parts);
  FindRow(group);
  const int start = part * own.part_length;
  const float result = own.function >= kIndexOfLargest
                           ? IndexOfExtreme()
                           : Fold(own.function, start, min(start + own.part_length, RowLength()));
  if (has_row && slice == 0) FinishOne(ivec4(0, part, row), result);
}
