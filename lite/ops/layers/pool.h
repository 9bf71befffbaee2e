// The attributes and shape rules of pooling, for every kernel that computes it.
#pragma once

#include <algorithm>
#include <cfloat>

#include "lite/ops/common/window.h"

namespace oarlock::ops {

struct PoolAttrs : WindowAttrs {
  explicit PoolAttrs(ir::DictionaryAttribute attrs, int spatial_rank = 2);

  bool is_max;  // Otherwise the average.
  bool global;
  bool adaptive;  // Then `ksize` holds the output's dimensions.
  bool ceil_mode;
  bool exclusive;
  bool divide_by_window;  // An average counts even what lies beyond the padding.
  Shape ksize;            // Of rank 0 if global, or if the node has the input ksize instead.
};

// `input` is channels first. Global pooling becomes one unpadded window. For adaptive pooling only
// each axis's `in` and `out` have a meaning.
WindowGeometry PoolGeometry(const PoolAttrs& attrs, const Shape& input);

// Where every maximum starts, and so the result for a window that lies outside the input.
inline constexpr float kMaxPoolStart = -FLT_MAX;

struct PoolWindow {
  // Clipped to the input. A window outside it has end <= start.
  int64_t start;
  int64_t end;
  // An average is the sum over the product of the axes' divisors. Outside the input that can be
  // 0 / 0, which is Paddle's result too.
  int64_t divisor;
};

inline PoolWindow PoolWindowAt(const PoolAttrs& attrs, const WindowAxis& axis, int64_t index) {
  if (attrs.adaptive) {
    const int64_t start = index * axis.in / axis.out;
    const int64_t end = ((index + 1) * axis.in + axis.out - 1) / axis.out;
    return {start, end, end - start};
  }
  const int64_t first = axis.Source(index, 0);
  // Paddle takes the padding at the start for that at the end too.
  const int64_t last = std::min(first + axis.kernel, axis.in + axis.pad_begin);
  const int64_t start = std::max<int64_t>(first, 0);
  const int64_t end = std::min(last, axis.in);
  if (attrs.divide_by_window) return {start, end, axis.kernel};
  return {start, end, attrs.exclusive ? end - start : last - first};
}

}  // namespace oarlock::ops
