#include "lite/delegates/simd/layers/view.h"

#include <algorithm>

#include "lite/ops/common/broadcast.h"

namespace oarlock::simd {
namespace {

// The loops of each axis of a view that has elements.
class Axes {
 public:
  // The view is copied if a loop runs across the border of two axes, or if `suits(*this)` is false.
  template <typename Suits>
  Axes(runtime::KernelContext& op, View& view, const Suits& suits) {
    if (std::ssize(view.loops.all()) <= Loops::kMostBeforeChange && Split(view) && suits(*this))
      return;
    view.MakeDense(op);
    Split(view);
  }
  Axes(runtime::KernelContext& op, View& view) : Axes(op, view, [](const Axes&) { return true; }) {}

  const Loops& operator[](int64_t axis) const { return axes_[axis]; }

 private:
  bool Split(const View& view) {
    Loops rest = view.loops;
    for (int axis = view.shape.rank() - 1; axis >= 0; --axis) {
      if (!rest.SplitOff(view.shape[axis], axes_[axis])) return false;
    }
    return true;
  }

  std::array<Loops, kMaxRank> axes_;
};

void SetEmpty(View& view, const Shape& shape) {
  view.shape = shape;
  view.loops = {};
}

}  // namespace

void Loops::Append(Loop loop) {
  if (loop.count == 1) return;
  if (depth_ > 0 && loops_[depth_ - 1].stride == loop.count * loop.stride) {
    loop.count *= loops_[--depth_].count;
  }
  loops_[depth_++] = loop;
}

void Loops::Append(const Loops& inner) {
  for (const Loop loop : inner.all()) Append(loop);
}

bool Loops::SplitOff(int64_t count, Loops& inner) {
  inner.depth_ = 0;
  while (count > 1) {
    Loop& last = loops_[depth_ - 1];
    const int64_t taken = std::min(last.count, count);
    if (std::max(last.count, count) % taken != 0) return false;
    inner.loops_[inner.depth_++] = {taken, last.stride};
    count /= taken;
    last = {last.count / taken, last.stride * taken};
    if (last.count == 1) --depth_;
  }
  std::reverse(inner.loops_.begin(), inner.loops_.begin() + inner.depth_);
  return true;
}

std::optional<int64_t> Loops::Step(int64_t lone) const {
  if (depth_ > 1) return std::nullopt;
  return depth_ == 0 ? lone : loops_[0].stride;
}

int64_t Loops::OffsetOf(int64_t index) const {
  int64_t offset = 0;
  for (int i = depth_ - 1; i > 0; index /= loops_[i--].count) {
    offset += index % loops_[i].count * loops_[i].stride;
  }
  return depth_ > 0 ? offset + index * loops_[0].stride : 0;
}

void Loops::Offsets(int64_t first, int64_t count, int64_t* out) const {
  const Loop inner = depth_ > 0 ? loops_[depth_ - 1] : Loop{1, 0};
  for (int64_t done = 0; done < count;) {
    const int64_t start = OffsetOf(first + done);
    const int64_t run = std::min(count - done, inner.count - (first + done) % inner.count);
    for (int64_t i = 0; i < run; ++i) out[done++] = start + i * inner.stride;
  }
}

View::View(const float* elements, const Shape& dense_shape) : base(elements), shape(dense_shape) {
  if (const int64_t size = shape.size(); size > 0) loops.Append({size, 1});
}

void View::Permute(runtime::KernelContext& op, const Shape& order) {
  ops::Require(order.rank() == shape.rank(), "the input must have rank {}, but its shape is {}",
               order.rank(), shape);
  Shape permuted;
  for (const int64_t axis : order) permuted.push_back(shape[axis]);
  if (shape.size() == 0) return SetEmpty(*this, permuted);
  const Axes axes(op, *this);
  loops = {};
  for (const int64_t axis : order) loops.Append(axes[axis]);
  shape = permuted;
}

void View::Select(runtime::KernelContext& op, const ops::Selection& selection) {
  if (selection.counts.size() == 0) return SetEmpty(*this, selection.out);
  const auto is_whole = [&](int axis) {
    return selection.counts[axis] == shape[axis] && selection.steps[axis] == 1;
  };
  const Axes axes(op, *this, [&](const Axes& found) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (!is_whole(axis) && selection.counts[axis] > 1 && !found[axis].Step()) return false;
    }
    return true;
  });
  loops = {};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    offset += axes[axis].OffsetOf(selection.starts[axis]);
    if (is_whole(axis)) {
      loops.Append(axes[axis]);
    } else {
      loops.Append({selection.counts[axis], axes[axis].Step().value_or(0) * selection.steps[axis]});
    }
  }
  shape = selection.out;
}

void View::Tile(runtime::KernelContext& op, const Shape& times) {
  while (shape.rank() < times.rank()) shape.Insert(0, 1);
  Shape tiled = shape;
  for (int axis = 0; axis < shape.rank(); ++axis)
    tiled[axis] = CheckedMul(shape[axis], times[axis]);
  if (ops::CheckTensorSize(DataType::kFloat32, tiled, op.limits()) == 0)
    return SetEmpty(*this, tiled);
  if (tiled == shape) return;
  const Axes axes(op, *this);
  loops = {};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    loops.Append({times[axis], 0});
    loops.Append(axes[axis]);
  }
  shape = tiled;
}

void View::BroadcastTo(runtime::KernelContext& op, const Shape& to) {
  if (shape == to) return;
  ops::Require(shape.rank() <= to.rank(), "the shape {} cannot be broadcast to {}", shape, to);
  Shape times = to;
  for (int i = shape.rank() - 1, at = to.rank() - 1; i >= 0; --i, --at) {
    if (shape[i] == 1) continue;
    ops::Require(shape[i] == to[at], "the shape {} cannot be broadcast to {}", shape, to);
    times[at] = 1;
  }
  Tile(op, times);
}

void View::MakeDense(runtime::KernelContext& op) {
  if (IsDense()) return;
  float* copy = op.computing() ? op.Scratch<float>(shape.size()).data() : nullptr;
  if (op.computing()) CopyDense(op, *this, copy);
  *this = View(copy, shape);
  is_copy = true;
}

Shape View::MakeStrided(runtime::KernelContext& op) {
  Shape strides = Shape::Filled(shape.rank(), 0);
  if (shape.size() == 0) return strides;
  const Axes axes(op, *this, [&](const Axes& found) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (!found[axis].Step()) return false;
    }
    return true;
  });
  for (int axis = 0; axis < shape.rank(); ++axis) strides[axis] = axes[axis].Step(0).value_or(0);
  return strides;
}

Matrices::Matrices(runtime::KernelContext& op, View view) {
  const int64_t rows = view.shape[view.shape.rank() - 2];
  const int64_t columns = view.shape.back();
  const auto split = [&] {
    Loops along;
    Loops down;
    items = view.loops;
    if (!items.SplitOff(columns, along) || !items.SplitOff(rows, down)) return false;
    if (!along.Step() || !down.Step()) return false;
    first = {view.data(), rows, columns, *down.Step(columns), *along.Step(1)};
    return first.column_step == 1 || first.row_step == 1;
  };
  if (split()) return;
  view.MakeDense(op);
  split();
}

}  // namespace oarlock::simd
