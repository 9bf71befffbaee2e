// Ops that cut signals into overlapping frames, and that add frames or patches up again.
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/wide.h"
#include "lite/ops/families.h"
#include "lite/ops/layers/shuffle.h"

namespace oarlock::ops {
namespace {

// Frames are [count, length, ...] if time is the first axis, and else [..., length, count].
bool IsTimeFirst(const OpContext& op) {
  const auto axis = op.Attr<int64_t>("axis", -1);
  Require(axis == 0 || axis == -1, "the axis must be 0 or -1, not {}", axis);
  return axis == 0;
}

void Frame(OpContext& op) {
  const Tensor& x = op.Input("X");
  Require(x.rank() > 0, "X has no axis to cut");
  const bool first = IsTimeFirst(op);
  const AroundAxis time(x.shape, first ? 0 : -1);
  const int64_t length = SizeAttr(op, "frame_length", 1);
  const int64_t hop = std::min(SizeAttr(op, "hop_length", 1), std::max<int64_t>(time.length, 1));
  Require(length <= time.length, "a frame of {} does not fit {} samples", length, time.length);
  const int64_t count = 1 + (time.length - length) / hop;
  Shape shape = x.shape;
  shape[time.axis] = first ? length : count;
  shape.Insert(time.axis, first ? count : length);
  Tensor& out = op.Output("Out", x.dtype, shape);
  if (!MustFill(op, out)) return;
  if (first) {
    CopyStrided({count, length * time.inner}, x.bytes, {hop * time.inner, 1}, out);
  } else {
    CopyStrided({time.outer, length, count}, x.bytes, {time.length, 1, hop}, out);
  }
}

void OverlapAdd(OpContext& op) {
  const Tensor& x = op.Input("X");
  Require(x.rank() >= 2, "X must hold frames");
  const bool first = IsTimeFirst(op);
  const int axis = first ? 0 : x.rank() - 2;
  const int64_t count = CheckedSize(x.shape[first ? 0 : axis + 1], 1, "the number of frames");
  const int64_t length = x.shape[first ? 1 : axis];
  const int64_t hop = SizeAttr(op, "hop_length", 1);
  Shape shape = x.shape;
  shape.Erase(axis);
  shape[axis] = (count - 1) * hop + length;
  Tensor& out = op.Output("Out", x.dtype, shape);
  if (!MustFill(op, out)) return;
  const AroundAxis time(shape, axis);
  VisitWide(x.dtype, [&]<typename T>() {
    const std::span<T> sums = Zeros<T>(op, out.size());
    const StridedWalk walk =
        first ? StridedWalk({count, length * time.inner}, {{hop * time.inner, 1}})
              : StridedWalk({time.outer, length, count}, {{time.length, 1, hop}});
    AddStrided(Values<T>(op, x), walk, sums);
    Store(sums, out);
  });
}

// The reverse of unfold: it adds each patch to the place in the image that it stands for.
void Fold(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  RequireRank(x, 3, "X");
  const Shape size = ReadSizes(op.node().attrs, "output_sizes", 2, 1);
  WindowGeometry g = PatchGeometry(op, "kernel_sizes", {1, 1, size[0], size[1]});
  Require(x.shape[1] % g.taps() == 0 && x.shape[2] == CheckedMul(g.h.out, g.w.out),
          "X must hold {} by {} patches of {} values for each channel", g.h.out, g.w.out, g.taps());
  Tensor& out = op.Output("Y", x.dtype, {x.shape[0], x.shape[1] / g.taps(), size[0], size[1]});
  if (!MustFill(op, out)) return;
  Compute<RealTypes>(op, x, out, [&]<typename T>(const T* columns, T* planes) {
    std::fill_n(planes, out.size(), T{0});
    ScatterColumns(g, columns, out.shape.Product(0, 2), {0, g.h.out}, planes);
  });
}

template <int kMore>
void RankChanged(TypeContext& op) {
  op.AllOutputs({op.main().dtype, RankPlus(op.main().rank, kMore)});
}

}  // namespace

std::span<const OpDef> FrameOps() {
  static constexpr OpDef kOps[] = {
      {"fold", "X; output_sizes kernel_sizes strides paddings dilations", "Y", Fold, OfRank<4>,
       PerElement},
      {"frame", "X; frame_length hop_length axis", "Out", Frame, RankChanged<1>, MovesData},
      {"overlap_add", "X; hop_length axis", "Out", OverlapAdd, RankChanged<-1>, PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
