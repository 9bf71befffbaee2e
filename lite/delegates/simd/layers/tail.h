#pragma once

#include <vector>

#include "lite/delegates/simd/kernels/map.h"
#include "lite/ir/graph.h"
#include "lite/ops/math/unary.h"

namespace oarlock::simd {

// The elementwise nodes that a kernel absorbed, merged into as few maps as possible.
class Tail {
 public:
  // Whether there are maps for `unary`.
  static bool Takes(const ops::Unary& unary);

  void Append(const ops::Unary& unary);
  // Multiplies by `gate` of the same value, if there is a map for that.
  bool TryAppendGated(const Tail& gate);
  // At most once.
  void AppendResidual(ir::ValueId value);

  bool empty() const { return maps_.empty(); }
  ir::ValueId residual() const { return residual_; }
  std::span<const Map> maps() const { return maps_; }
  Epilogue Whole() const { return Split(maps_); }
  // For a residual that has to be broadcast.
  Epilogue BeforeResidual() const { return Split(maps().first(residual_place_)); }
  Epilogue AfterResidual() const { return Split(maps().subspan(residual_place_ + 1)); }

 private:
  static Epilogue Split(std::span<const Map> maps);
  void AppendAffine(float factor, float offset);
  void AppendClamp(float low, float high);

  std::vector<Map> maps_;
  ir::ValueId residual_ = ir::kNoValue;
  size_t residual_place_ = 0;
};

}  // namespace oarlock::simd
