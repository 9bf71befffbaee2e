// softmax(post-ops(scale Q K^T)) V, for kQueriesInGroup queries and kWidthInGroup columns of V. The
// keys come in blocks, and the sums so far shrink whenever a block raises a query's largest score,
// so the scores are never stored.
#version 450
#extension GL_GOOGLE_include_directive : require
#define OWN_PARAMS AttentionParams
#include "tensors.glsl"

// A thread has two queries. It has four keys of a block, and then four columns of the result.
const int kAtOnce = 2;
const int kAcross = kWidthInGroup / 4;
const int kDown = kQueriesInGroup / kAtOnce;
const int kKeys = 4 * kAcross;
const int kPitch = kAcross + 1;
layout(local_size_x = 128) in;

#include "post_ops.glsl"

shared vec4 query_tile[kQueriesInGroup * kPitch];  // Later the block's weights.
shared vec4 key_tile[kKeys * kPitch];              // Later the block's values.
shared float largest_scores[kQueriesInGroup * kPitch];

int across;
int down;
ivec2 item;

// The vector of an operand at a row and a column, with zeros outside it.
vec4 Fetch(int operand, int row, int rows, int column, int columns) {
  if (row >= rows || column >= columns) return vec4(0);
  const int lanes = min(columns - column, 4);
  return mix(vec4(0), LoadAt(operand, ivec4(item, row, column), lanes),
             lessThan(ivec4(0, 1, 2, 3), ivec4(lanes)));
}

// The j-th key of each thread lies beside the j-th of its neighbour, in another bank.
int RowOfKey(int key) { return key % 4 * kAcross + key / 4; }

void StashKeys(int operand, int first_key, int column, int columns) {
  const int kLoads = kKeys / kDown;
  if (IsPacked(operand)) {
    Packed fetched[kLoads];
    [[unroll]] for (int i = 0; i < kLoads; ++i) {
      const int key = first_key + down + i * kDown;
      fetched[i] = Packed(0);
      if (key < params.dims.w && column < columns) {
        fetched[i] = LoadPacked(operand, IndexOf(operand, ivec4(item, key, column)));
      }
    }
    [[unroll]] for (int i = 0; i < kLoads; ++i) {
      key_tile[RowOfKey(down + i * kDown) * kPitch + across] = Unpack(fetched[i]);
    }
    return;
  }
  [[dont_unroll]] for (int key = down; key < kKeys; key += kDown) {
    key_tile[RowOfKey(key) * kPitch + across] = Fetch(operand, first_key + key, params.dims.w, column, columns);
  }
}

int QueryRow(int i) { return (down + i * kDown) * kPitch; }

// Leaves the thread's scores in `values`.
void Score(int first_query, int first_key) {
  [[unroll]] for (int i = 0; i < kAtOnce; ++i) values[i] = vec4(0);
  for (int term = 0; term < own.depth; term += 4 * kAcross) {
    barrier();
    StashKeys(1, first_key, term + 4 * across, own.depth);
    [[unroll]] for (int i = 0; i < kAtOnce; ++i) {
      query_tile[QueryRow(i) + across] =
          Fetch(0, first_query + down + i * kDown, params.dims.z, term + 4 * across, own.depth);
    }
    barrier();
    for (int four = 0; four < min(kAcross, DivideUp(own.depth - term, 4)); ++four) {
      [[unroll]] for (int j = 0; j < 4; ++j) {
        const vec4 key = key_tile[(j * kAcross + across) * kPitch + four];
        [[unroll]] for (int i = 0; i < kAtOnce; ++i) values[i][j] += dot(query_tile[QueryRow(i) + four], key);
      }
    }
  }
  const int key = first_key + 4 * across;
  [[unroll]] for (int i = 0; i < kAtOnce; ++i) {
    const int query = first_query + down + i * kDown;
    const bool is_inside = query < params.dims.z && key < params.dims.w;
    values[i] *= own.scale;
    coordinates[i] = is_inside ? ivec4(item, query, key) : ivec4(0);
    lane_counts[i] = is_inside ? min(params.dims.w - key, 4) : 0;
  }
  ApplyPostOps();
  [[unroll]] for (int i = 0; i < kAtOnce; ++i) {
    const int last = min(first_query + down + i * kDown + own.last_key_offset, params.dims.w - 1);
    values[i] = mix(values[i], vec4(-kInfinity), greaterThan(key + ivec4(0, 1, 2, 3), ivec4(last)));
  }
}

void main() {
  int rest = GroupIndex();
  if (rest >= params.group_count) return;
  across = int(gl_LocalInvocationIndex) % kAcross;
  down = int(gl_LocalInvocationIndex) / kAcross;
  const int first_query = kQueriesInGroup * TakeDigit(rest, DivideUp(params.dims.z, kQueriesInGroup));
  const int column = kWidthInGroup * TakeDigit(rest, DivideUp(own.width, kWidthInGroup)) + 4 * across;
  item.y = TakeDigit(rest, params.dims.y);
  item.x = rest;

  vec2 largest = vec2(-kLargestFloat);
  vec2 totals = vec2(0);
  vec4 sums[kAtOnce] = vec4[](vec4(0), vec4(0));
  const int keys = min(first_query + kQueriesInGroup + own.last_key_offset, params.dims.w);
  for (int first_key = 0; first_key < keys; first_key += kKeys) {
    Score(first_query, first_key);
    [[unroll]] for (int i = 0; i < kAtOnce; ++i) {
      largest_scores[QueryRow(i) + across] = max(max(values[i].x, values[i].y), max(values[i].z, values[i].w));
    }
    barrier();
    StashKeys(2, first_key, column, own.width);
    [[unroll]] for (int i = 0; i < kAtOnce; ++i) {
      float most = largest[i];
      [[unroll]] for (int j = 0; j < kAcross; ++j) most = max(most, largest_scores[QueryRow(i) + j]);
      const float shrink = exp(largest[i] - most);
      largest[i] = most;
      totals[i] *= shrink;
      sums[i] *= shrink;
      query_tile[QueryRow(i) + across] = exp(values[i] - most);
    }
    barrier();
    for (int four = 0; four < min(kAcross, DivideUp(keys - first_key, 4)); ++four) {
      [[unroll]] for (int i = 0; i < kAtOnce; ++i) {
        const vec4 weights = query_tile[QueryRow(i) + four];
        totals[i] += (weights.x + weights.y) + (weights.z + weights.w);
        [[unroll]] for (int j = 0; j < 4; ++j) sums[i] += weights[j] * key_tile[(j * kAcross + four) * kPitch + across];
      }
    }
  }
  [[unroll]] for (int i = 0; i < kAtOnce; ++i) {
    const int query = first_query + down + i * kDown;
    if (query >= params.dims.z) continue;
    Store(IndexIn(params.result, ivec4(item, query, column)), sums[i] / totals[i], min(own.width - column, 4));
  }
}
