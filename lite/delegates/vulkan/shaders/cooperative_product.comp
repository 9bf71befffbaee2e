// The same as product.comp, on the device's matrix units. They multiply halves and sum in float32.
// A group is four subgroups, each of which computes a quarter of the tile.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#define OWN_PARAMS ProductParams
#include "tensors.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int kTileRows = 64;
layout(constant_id = 2) const int kTileColumns = 64;
layout(constant_id = 3) const int kTileDepth = 32;
layout(constant_id = 4) const int kThreads = 128;
// The sizes of the matrices that the device multiplies.
layout(constant_id = 7) const int kM = 16;
layout(constant_id = 8) const int kN = 16;
layout(constant_id = 9) const int kK = 16;

const bool kGathers = false;
const int kDown = kTileRows / 2 / kM;
const int kAcross = kTileColumns / 2 / kN;
const int kAtOnce = 2;

const int kPadding = 2;
#define Stashed uvec2
#define ToStashed uvec2
#include "post_ops.glsl"
#include "product_frame.glsl"
#include "product_tiles.glsl"

// Which thread holds which sum is the driver's secret, so the sums reach the post-ops through here.
const int kResultPitch = kColumnVectors + 1;
shared vec4 result_tile[kTileRows * kResultPitch];

#define Left coopmat<float16_t, gl_ScopeSubgroup, kM, kK, gl_MatrixUseA>
#define Right coopmat<float16_t, gl_ScopeSubgroup, kK, kN, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, kM, kN, gl_MatrixUseAccumulator>
const int kByRows = gl_CooperativeMatrixLayoutRowMajor;

void main() {
  if (GroupIndex() >= params.group_count) return;
  FindTile();
  const int top = int(gl_SubgroupID / 2) * (kTileRows / 2);
  const int side = int(gl_SubgroupID % 2) * (kTileColumns / 2);
  Sums sums[kDown * kAcross];
  [[unroll]] for (int i = 0; i < kDown * kAcross; ++i) sums[i] = Sums(0.0);

  Fetch(depth_start);
  [[dont_unroll]] for (int term = depth_start; term < depth_end; term += kTileDepth) {
    Stash();
    if (term + kTileDepth < depth_end) Fetch(term + kTileDepth);
    [[unroll]] for (int k = 0; k < kTileDepth; k += kK) {
      Right rights[kAcross];
      [[unroll]] for (int j = 0; j < kAcross; ++j) {
        coopMatLoad(rights[j], right_tile, k * kRightPitch + (side + j * kN) / 4, kRightPitch, kByRows);
      }
      [[unroll]] for (int i = 0; i < kDown; ++i) {
        Left left;
        coopMatLoad(left, left_tile, (top + i * kM) * kLeftPitch + k / 4, kLeftPitch, kByRows);
        [[unroll]] for (int j = 0; j < kAcross; ++j) {
          sums[i * kAcross + j] = coopMatMulAdd(left, rights[j], sums[i * kAcross + j]);
        }
      }
    }
  }

  [[unroll]] for (int i = 0; i < kDown * kAcross; ++i) {
    const int start = (top + i / kAcross * kM) * kResultPitch + (side + i % kAcross * kN) / 4;
    coopMatStore(sums[i], result_tile, start, kResultPitch, kByRows);
  }
  barrier();
  const int column = Thread() % kColumnVectors;
  [[dont_unroll]] for (int row = Thread() / kColumnVectors; row < kTileRows; row += kAtOnce * kRightRowStep) {
    [[unroll]] for (int i = 0; i < kAtOnce; ++i) {
      // A row past the tile's end stands for the first again, and stores the same numbers.
      const int mine = row + i * kRightRowStep < kTileRows ? row + i * kRightRowStep : row;
      SetResult(i, first_row + mine, first_column + 4 * column, result_tile[mine * kResultPitch + column]);
    }
    FinishPart();
  }
}
