// What the host tells a shader. This file is both GLSL and C++, so each struct lists its widest
// members first and fills whole groups of 16 bytes, which gives it one layout in both languages.
// NOLINTBEGIN(modernize-*, readability-identifier-naming)
#ifdef __cplusplus
#pragma once

#include <array>

namespace oarlock::vulkan {

using ivec2 = std::array<int, 2>;  // A height and a width, in that order.
using ivec4 = std::array<int, 4>;
using vec2 = std::array<float, 2>;
#endif

const int kMostOperands = 7;
const int kMostPostOps = 12;
// Of every shader but the products' and attention's.
const int kGroupThreads = 256;

// Where a tensor lies in its buffer. A shader names an element by four coordinates, and handles up
// to four neighbours along the last one at a time, as the lanes of a vector.
struct Place {
  ivec4 strides;
  ivec4 outer_strides;  // For the four further coordinates of the elementwise shader.
  int offset;
  int is_vector;  // The lanes are neighbours in memory, aligned, and all inside the tensor.
  int is_wide;    // It holds float32 even if the shader stores halves.
  int unused;
};

// A post-op changes a value `x` that a shader has computed, before it is stored.
const int kClamp = 0;       // clamp(a x + b, low, high)
const int kGatedClamp = 1;  // x times that
const int kLeakyRelu = 2;
const int kSigmoid = 3;
const int kSwish = 4;
const int kGelu = 5;
const int kGeluTanh = 6;
const int kKeep = 7;  // Remembers `x` for a later post-op.
// These have a second value, `y`.
const int kAdd = 8;
const int kSubtract = 9;
const int kSubtractFrom = 10;
const int kMultiply = 11;
const int kDivide = 12;
const int kDivideInto = 13;
const int kMaximum = 14;
const int kMinimum = 15;
const int kPrelu = 16;
const int kReplace = 17;  // (y != 0) == (b != 0) ? a : x
// Only the elementwise shader has these. Their numbers are those of ops::Unary.
const int kTanh = 18;
const int kExp = 19;
const int kLog = 20;
const int kSqrt = 21;
const int kRsqrt = 22;
const int kAbs = 23;
const int kPow = 24;
const int kErf = 25;
const int kFloor = 26;
const int kCeil = 27;
const int kRound = 28;
const int kRoundToEven = 29;
const int kElu = 30;  // With its `c` in `low`.
const int kSoftplus = 31;
const int kMish = 32;

// Where `y` comes from, if not from an operand.
const int kKeptValue = -1;
const int kNumberA = -2;

struct PostOp {
  int kind;
  int operand;
  float a;
  float b;
  float low;
  float high;
  ivec2 unused;
};

struct CommonParams {
  ivec4 dims;  // Of the coordinates that the post-ops see.
  int group_count;
  int post_op_count;
  ivec2 unused;
  Place result;
  Place operands[kMostOperands];
  PostOp post_ops[kMostPostOps];
};

// The first operand is the sum of `parts` tensors.
struct ElementwiseParams {
  ivec4 outer_dims;
  int parts;
  int part_stride;
  ivec2 unused;
};

// Tap t of output i lies at i * stride - padding + t * dilation in the source.
struct Window {
  ivec2 source_size;
  ivec2 kernel;
  ivec2 stride;
  ivec2 dilation;
  ivec2 padding;
  ivec2 unused;
};

// Operand 0 is an image [n, h, w, channel], and each position of the window on it is one row of the
// left matrix. Operand 1 is the right matrix. The product is repeated for each *layer*, which has
// three digits: a group and a phase of a convolution, or an item of a batch of matrices.
struct ProductParams {
  Window window;
  ivec4 layers;
  ivec4 left_steps;  // How far each digit moves an operand.
  ivec4 right_steps;
  // The result's coordinates are origin + scale * (n, h, w, column) + each digit times its step.
  ivec4 origin;
  ivec4 scale;
  ivec4 result_steps[3];
  ivec2 positions;  // Of the window.
  int rows;
  int columns;
  int channels;
  int depth;  // The channels of all the taps.
  // The depth may be cut into parts, whose results lie result.outer_strides[0] apart.
  int parts;
  int part_depth;
};

const int kLargest = 0;
const int kSmallest = 1;
const int kSum = 2;
const int kIndexOfLargest = 3;
const int kIndexOfSmallest = 4;
const int kSoftmax = 5;
const int kLogSoftmax = 6;
const int kStandardize = 7;
const int kDivideByRootMeanSquare = 8;

// The first two coordinates of operand 0 name a row, and the last two an element of it.
struct RowParams {
  ivec4 source_dims;
  int function;
  int rows_in_group;  // A power of two. The threads of a row are its *slices*.
  int rows_are_neighbours;
  float epsilon;
  // A reduction may cut the rows into parts. The result's coordinates are (0, part, row).
  int parts;
  int part_length;
  ivec2 unused;
};

struct PoolParams {
  Window window;
  int is_max;
  int is_adaptive;
  int counts_padding;
  int counts_whole_window;
};

struct ResizeParams {
  ivec2 source_size;
  vec2 ratio;
  int is_nearest;
  int align_corners;
  int half_pixel;
  int unused;
};

struct GridParams {
  ivec2 source_size;
  int is_nearest;
  int align_corners;
  int reflects;
  int clamps;
  ivec2 unused;
};

const int kQueriesInGroup = 16;
const int kWidthInGroup = 64;

// The operands are Q, K and V. The post-ops work on the scores, whose shape is in `dims`.
struct AttentionParams {
  int depth;
  int width;
  float scale;
  int last_key_offset;  // A query sees the keys up to its own index plus this.
};

#ifdef __cplusplus
}  // namespace oarlock::vulkan
#endif
// NOLINTEND(modernize-*, readability-identifier-naming)
