// The frame of a shader in which the threads of a group share a few rows; see RowParams. They
// combine their results in shared memory, which works with subgroups of any size.
layout(local_size_x = kGroupThreads) in;

const int kAtOnce = 1;
#include "post_ops.glsl"

shared float partial_results[kGroupThreads];

int slices;
int slice;
int row_in_group;
ivec2 row;
bool has_row;
int row_start;

void FindRow(int group) {
  int thread = int(gl_LocalInvocationIndex);
  slices = kGroupThreads / own.rows_in_group;
  // Neighbouring threads read neighbouring elements.
  if (own.rows_are_neighbours != 0) {
    row_in_group = TakeDigit(thread, own.rows_in_group);
    slice = thread;
  } else {
    slice = TakeDigit(thread, slices);
    row_in_group = thread;
  }
  int index = group * own.rows_in_group + row_in_group;
  row.y = TakeDigit(index, own.source_dims.y);
  row.x = index;
  has_row = row.x < own.source_dims.x;
  row_start = IndexOf(0, ivec4(row, 0, 0));
}

int RowLength() { return has_row ? own.source_dims.z * own.source_dims.w : 0; }

ivec2 InRow(int element) {
  if (own.source_dims.z == 1) return ivec2(0, element);
  const int last = TakeDigit(element, own.source_dims.w);
  return ivec2(element, last);
}

float Element(int element) {
  const ivec2 at = InRow(element) * params.operands[0].strides.zw;
  return LoadOne(0, row_start + at.x + at.y);
}

// A slice's next four elements, whose loads are under way at once. Those past `end` are `filler`.
vec4 FourElements(int element, int end, float filler) {
  const ivec4 at = element + slices * ivec4(0, 1, 2, 3);
  const ivec4 safe = min(at, end - 1);
  const vec4 four = vec4(Element(safe.x), Element(safe.y), Element(safe.z), Element(safe.w));
  return mix(vec4(filler), four, lessThan(at, ivec4(end)));
}

// `function` is kSum, kLargest or kSmallest. A NaN wins.
float Join(int function, float a, float b) {
  if (function == kSum) return a + b;
  return (function == kLargest ? a < b : b < a) || isnan(b) ? b : a;
}

float JoinLanes(int function, vec4 x) {
  return Join(function, Join(function, x.x, x.y), Join(function, x.z, x.w));
}

// Gives each thread the result of all the slices of its row. Every thread must call it.
float JoinSlices(int function, float mine) {
  const int kFan = 16;
  barrier();
  partial_results[slice * own.rows_in_group + row_in_group] = mine;
  barrier();
  if (slices > kFan) {
    if (slice < kFan) {
      for (int other = slice + kFan; other < slices; other += kFan) {
        mine = Join(function, mine, partial_results[other * own.rows_in_group + row_in_group]);
      }
      partial_results[slice * own.rows_in_group + row_in_group] = mine;
    }
    barrier();
  }
  float total = partial_results[row_in_group];
  for (int other = 1; other < min(slices, kFan); ++other) {
    total = Join(function, total, partial_results[other * own.rows_in_group + row_in_group]);
  }
  return total;
}

float Fold(int function, int start, int end) {
  const float neutral = function == kSum ? 0 : function == kLargest ? -kInfinity : kInfinity;
  float total = neutral;
  for (int element = start + slice; element < end; element += 4 * slices) {
    total = Join(function, total, JoinLanes(function, FourElements(element, end, neutral)));
  }
  return JoinSlices(function, total);
}

void FinishOne(ivec4 at, float x) {
  values[0] = vec4(x);
  coordinates[0] = at;
  lane_counts[0] = 1;
  Finish(0);
}
