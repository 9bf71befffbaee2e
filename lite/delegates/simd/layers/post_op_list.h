#pragma once

#include <vector>

#include "lite/delegates/simd/kernels/narrow.h"
#include "lite/delegates/simd/kernels/post_ops.h"
#include "lite/delegates/simd/settings.h"
#include "lite/ir/graph.h"
#include "lite/ops/math/unary.h"

namespace oarlock::simd {

// The elementwise nodes that a kernel fused, merged into as few post-ops as possible.
class PostOpList {
 public:
  // Whether there are post-ops for `unary`.
  static bool Takes(const ops::Unary& unary);

  void Append(const ops::Unary& unary);
  // Multiplies by `gate` of the same value, if there is a post-op for that.
  bool TryAppendGated(const PostOpList& gate);
  // At most once. With a `step` other than 0, the residual is an image of levels.
  void AppendResidual(ir::ValueId value, float step = 0);
  // Comes last, and only if all run in registers.
  void AppendQuantizer(const LevelStore& levels);

  // Reports the kind of each post-op.
  void Report(const Settings& settings) const;

  bool empty() const { return ops_.empty(); }
  ir::ValueId residual() const { return residual_; }
  const LevelStore& levels() const { return levels_; }
  std::span<const PostOp> all() const { return ops_; }
  PostOps Whole() const { return Split(ops_); }
  // For a residual that has to be broadcast.
  PostOps BeforeResidual() const { return Split(all().first(residual_place_)); }
  PostOps AfterResidual() const { return Split(all().subspan(residual_place_ + 1)); }

 private:
  static PostOps Split(std::span<const PostOp> list);
  void AppendAffine(float factor, float offset);
  void AppendClamp(float low, float high);

  std::vector<PostOp> ops_;
  ir::ValueId residual_ = ir::kNoValue;
  size_t residual_place_ = 0;
  LevelStore levels_;
};

}  // namespace oarlock::simd
