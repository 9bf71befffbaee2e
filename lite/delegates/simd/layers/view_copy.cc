// Copying the elements of a view.
#include <algorithm>
#include <cstring>

#include "lite/delegates/simd/kernels/pixels.h"
#include "lite/delegates/simd/layers/operator.h"
#include "lite/delegates/simd/layers/view.h"

namespace oarlock::simd {
namespace {

// One loop of a copy.
struct Loop {
  int64_t count;
  int64_t from;
  int64_t to;
};

// Runs of at least this many floats are left to memcpy.
constexpr int64_t kLongRun = 512;

// The two innermost loops.
void CopyPlane(const float* in, float* out, Loop outer, Loop inner) {
  if (inner.to == 1 && inner.from == 1 && inner.count < kLongRun) {
    return CopyRuns(in, nullptr, outer.from, out, outer.to, outer.count, inner.count);
  }
  if (inner.to == 1 && inner.from != 1 && outer.from == 1) {
    return Transpose(in, inner.from, out, outer.to, inner.count, outer.count);
  }
  for (int64_t i = 0; i < outer.count; ++i) {
    const float* from = in + i * outer.from;
    float* to = out + i * outer.to;
    if (inner.to == 1 && inner.from == 1) {
      std::memcpy(to, from, inner.count * sizeof(float));
    } else if (inner.to == 1 && inner.from == 0) {
      std::fill_n(to, inner.count, *from);
    } else {
      for (int64_t j = 0; j < inner.count; ++j) to[j * inner.to] = from[j * inner.from];
    }
  }
}

// The loops come in the order of the output.
void Copy(runtime::KernelContext& op, const float* in, float* out, Loop* loops, int depth) {
  const Loop inner = depth > 0 ? loops[--depth] : Loop{1, 0, 1};
  if (depth == 0) {
    return ForRanges(op, inner.count, 8, [&](int64_t first, int64_t count) {
      CopyPlane(in + first * inner.from, out + first * inner.to, {1, 0, 0},
                {count, inner.from, inner.to});
    });
  }
  // The plane's other loop is the one that is contiguous in the input, or else the next one out.
  Loop* other = std::find_if(loops, loops + depth - 1, [](Loop loop) { return loop.from == 1; });
  if (inner.from != 1) std::rotate(other, other + 1, loops + depth);
  const Loop outer = loops[--depth];
  int64_t lines = outer.count;
  for (int i = 0; i < depth; ++i) lines *= loops[i].count;
  ForRanges(op, lines, 8 * inner.count, [&](int64_t line, int64_t count) {
    for (const int64_t end = line + count; line < end;) {
      const int64_t first = line % outer.count;
      int64_t from = first * outer.from;
      int64_t to = first * outer.to;
      for (int64_t i = depth - 1, rest = line / outer.count; i >= 0; rest /= loops[i--].count) {
        from += rest % loops[i].count * loops[i].from;
        to += rest % loops[i].count * loops[i].to;
      }
      const int64_t taken = std::min(outer.count - first, end - line);
      CopyPlane(in + from, out + to, {taken, outer.from, outer.to}, inner);
      line += taken;
    }
  });
}

}  // namespace

void CopyDense(runtime::KernelContext& op, const View& view, float* out) {
  int64_t stride = view.shape.size();
  if (stride == 0) return;
  std::array<Loop, Loops::kMost> loops;
  int depth = 0;
  for (const auto [count, from] : view.loops.all()) loops[depth++] = {count, from, stride /= count};
  Copy(op, view.data(), out, loops.data(), depth);
}

void CopyStrided(runtime::KernelContext& op, View view, float* out, const Shape& strides) {
  if (view.shape.size() == 0) return;
  const Shape from = view.MakeStrided(op);
  std::array<Loop, kMaxRank> loops;
  int count = 0;
  for (int axis = 0; axis < strides.rank(); ++axis) {
    if (view.shape[axis] == 1) continue;
    int at = count++;
    for (; at > 0 && loops[at - 1].to < strides[axis]; --at) loops[at] = loops[at - 1];
    loops[at] = {view.shape[axis], from[axis], strides[axis]};
  }
  int depth = 0;
  for (Loop loop : std::span(loops).first(count)) {
    if (depth > 0 && loops[depth - 1].from == loop.count * loop.from &&
        loops[depth - 1].to == loop.count * loop.to) {
      loop.count *= loops[--depth].count;
    }
    loops[depth++] = loop;
  }
  Copy(op, view.data(), out, loops.data(), depth);
}

}  // namespace oarlock::simd
