// Matrix products and dense convolutions. A group computes a tile of the result from shared memory,
// and each thread keeps kRows by kVectors vectors of it in registers.
#version 450
#extension GL_GOOGLE_include_directive : require
#define OWN_PARAMS ProductParams
#include "tensors.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int kTileRows = 64;
layout(constant_id = 2) const int kTileColumns = 64;
layout(constant_id = 3) const int kTileDepth = 16;
layout(constant_id = 4) const int kThreads = 128;
layout(constant_id = 5) const int kVectors = 1;
layout(constant_id = 6) const bool kGathers = false;  // The left operand need not be packed.

const int kThreadsAcross = kTileColumns / 4 / kVectors;
const int kThreadsDown = kThreads / kThreadsAcross;
const int kRows = kTileRows / kThreadsDown;
const int kSums = kRows * kVectors;
const int kAtOnce = kSums < 4 ? kSums : 4;

const int kPadding = 1;
#define Stashed vec4
#define ToStashed Unpack
#include "post_ops.glsl"
#include "product_frame.glsl"
#include "product_tiles.glsl"

void main() {
  if (GroupIndex() >= params.group_count) return;
  FindTile();
  const int across = Thread() % kThreadsAcross;
  const int down = Thread() / kThreadsAcross;
  vec4 sums[kSums];
  [[unroll]] for (int i = 0; i < kSums; ++i) sums[i] = vec4(0);

  Fetch(depth_start);
  [[dont_unroll]] for (int term = depth_start; term < depth_end; term += kTileDepth) {
    Stash();
    if (term + kTileDepth < depth_end) Fetch(term + kTileDepth);
    [[unroll]] for (int four = 0; four < kDepthVectors; ++four) {
      vec4 rights[4 * kVectors];
      [[unroll]] for (int i = 0; i < 4 * kVectors; ++i) {
        rights[i] = right_tile[(4 * four + i % 4) * kRightPitch + across + i / 4 * kThreadsAcross];
      }
      [[unroll]] for (int row = 0; row < kRows; ++row) {
        const vec4 left = left_tile[(down + row * kThreadsDown) * kLeftPitch + four];
        [[unroll]] for (int i = 0; i < 4 * kVectors; ++i) {
          const int sum = row * kVectors + i / 4;
          sums[sum] = fma(vec4(left[i % 4]), rights[i], sums[sum]);
        }
      }
    }
  }

  // The sums move down in turn, so that they stay in registers and the post-ops are compiled once.
  [[dont_unroll]] for (int done = 0; done < kSums; done += kAtOnce) {
    [[unroll]] for (int i = 0; i < kAtOnce; ++i) {
      SetResult(i, first_row + down + (done + i) / kVectors * kThreadsDown,
                first_column + 4 * (across + (done + i) % kVectors * kThreadsAcross), sums[i]);
    }
    FinishPart();
    [[unroll]] for (int i = 0; i < kSums; ++i) sums[i] = sums[min(i + kAtOnce, kSums - 1)];
  }
}
