// Post-ops: the elementwise steps that a vector kernel applies to its own results.
#pragma once

#include <cstdint>
#include <limits>
#include <span>

namespace oarlock::simd {

// Adding it changes no number. Adding +0 would turn -0 into +0.
inline constexpr float kNoOffset = -0.0F;

struct PostOp {
  enum Kind : uint8_t {
    // These take a few instructions, so they run on a kernel's registers.
    kAddResidual,  // x + the element of a tensor that is laid out like the output
    kAffine,       // a * x + b
    kAtLeast,      // max(x, low)
    kClamp,        // clamp(x, low, high)
    kGated,        // x * clamp(a * x + b, low, high) + c, which covers hard_swish
    kLeaky,        // max(x, a * x), for a up to 1
    kRound,        // half away from zero; no input is below `low`
    kRoundToEven,
    // These need more registers, or are rare. They run on what was just stored, while it is in the
    // cache.
    kSigmoid,
    kSwish,  // x * sigmoid(a * x)
    kTanh,
    kGelu,
    kGeluTanh,
    kMish,
    kExp,
    kLog,
    kErf,
    kSin,
    kCos,
    kSqrt,
    kRsqrt,
    kReciprocal,
    kSquare,
    kCube,
    kAbs,
    kFloor,
    kCeil,
  };

  bool RunsInRegisters() const { return kind < kSigmoid; }

  Kind kind;
  float a = 1;
  float b = 0;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  float c = kNoOffset;
};

// Post-ops in their order: the leading ones that run in registers, and the rest.
struct PostOps {
  std::span<const PostOp> in_registers;
  std::span<const PostOp> after_store;
};

// Where a kernel's results go.
struct Sink {
  // The same sink, `offset` elements on.
  Sink At(int64_t offset) const {
    return {out + offset, residual != nullptr ? residual + offset : nullptr, post_ops};
  }

  float* out = nullptr;
  const float* residual = nullptr;
  PostOps post_ops;
};

// Floats in a vector of the instruction set in use.
int VectorLanes();

// Applies `post_ops` to `rows` rows of `length` elements, which lie `stride` apart in all three
// places. `in` may be `out`.
void ApplyPostOps(std::span<const PostOp> post_ops, const float* in, const float* residual,
                  float* out, int64_t length, int64_t rows = 1, int64_t stride = 0);

// Applies all the sink's post-ops to elements that were stored without them.
inline void ApplyPostOpsInPlace(const Sink& sink, int64_t count) {
  for (const auto post_ops : {sink.post_ops.in_registers, sink.post_ops.after_store}) {
    if (!post_ops.empty()) ApplyPostOps(post_ops, sink.out, sink.residual, sink.out, count);
  }
}

}  // namespace oarlock::simd
