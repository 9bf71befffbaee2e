// Layers that only move the pixels and channels of images.
#include "lite/ops/layers/shuffle.h"

#include <cstring>

#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

struct Images {
  Images(const OpContext& op, const Shape& x)
      : channels_last(IsChannelsLast(op.node().attrs, "data_format")) {
    Require(x.rank() == 4, "X must have rank 4, but its shape is {}", x);
    const Shape shape = LogicalShape(x, channels_last);
    n = shape[0];
    c = shape[1];
    h = shape[2];
    w = shape[3];
  }

  bool channels_last;
  int64_t n, c, h, w;
};

// Fills `out` with `x`, read as `view`, with its axes in the given order.
void Permute(const Tensor& x, const Shape& view, const Shape& order, Tensor& out) {
  const Shape view_strides = view.Strides();
  Shape shape;
  Shape strides;
  for (const int64_t axis : order) {
    shape.push_back(view[axis]);
    strides.push_back(view_strides[axis]);
  }
  CopyStrided(shape, x.bytes, strides, out);
}

Shuffle PixelShuffle(const OpContext& op, const Shape& x) {
  const auto [channels_last, n, c, h, w] = Images(op, x);
  const int64_t r = SizeAttr(op, "upscale_factor", 1, 1);
  Require(c % (r * r) == 0, "{} channels do not divide into squares of side {}", c, r);
  const int64_t left = c / (r * r);
  return {channels_last ? Shape{n, h, w, left, r, r} : Shape{n, left, r, r, h, w},
          {0, 1, 4, 2, 5, 3},
          StoredShape({n, left, CheckedMul(h, r), CheckedMul(w, r)}, channels_last)};
}

Shuffle PixelUnshuffle(const OpContext& op, const Shape& x) {
  const auto [channels_last, n, c, h, w] = Images(op, x);
  const int64_t r = SizeAttr(op, "downscale_factor", 1, 1);
  Require(h % r == 0 && w % r == 0, "{} by {} pixels do not divide into squares of side {}", h, w,
          r);
  return {channels_last ? Shape{n, h / r, r, w / r, r, c} : Shape{n, c, h / r, r, w / r, r},
          {0, 1, 3, 5, 2, 4},
          StoredShape({n, CheckedMul(c, r * r), h / r, w / r}, channels_last)};
}

Shuffle ChannelShuffle(const OpContext& op, const Shape& x) {
  const int64_t groups = SizeAttr(op, "groups", 1);
  const Images in(op, x);
  Require(in.c % groups == 0, "{} channels do not divide into {} groups", in.c, groups);
  const AroundAxis around(x, in.channels_last ? 3 : 1);
  return {{around.outer, groups, in.c / groups, around.inner}, {0, 2, 1, 3}, x};
}

void ShuffleElements(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Shuffle shuffle = ShuffleOf(op, x.shape);
  Tensor& out = op.Output("Out", x.dtype, shuffle.out);
  if (MustFill(op, out)) Permute(x, shuffle.parts, shuffle.order, out);
}

// Darknet's reorg layer. It moves the elements as if from channels to space, and then reads the
// result with the shape of a move from space to channels.
void SpaceToDepth(OpContext& op) {
  const Tensor& x = op.Input("X");
  const auto [channels_last, n, c, h, w] = Images(op, x.shape);
  const int64_t r = SizeAttr(op, "blocksize", 2, 2);
  Require(c % (r * r) == 0 && h % r == 0 && w % r == 0, "X does not divide into blocks of {}", r);
  Tensor& out = op.Output("Out", x.dtype, {n, CheckedMul(c, r * r), h / r, w / r});
  if (MustFill(op, out)) Permute(x, {n, r, r, c / (r * r), h, w}, {0, 3, 4, 1, 5, 2}, out);
}

// The batch holds clips of seg_num frames. One share of the channels comes from the frame before,
// and one from the frame after.
void TemporalShift(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Images in(op, x.shape);
  const int64_t frames = SizeAttr(op, "seg_num", 1);
  const auto ratio = op.Attr<float>("shift_ratio", 0.25);
  Require(ratio >= 0 && ratio <= 0.5, "shift_ratio must be from 0 to 0.5, not {}", ratio);
  Require(in.n % frames == 0, "{} frames do not divide into clips of {}", in.n, frames);
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  const auto share = [&](int64_t count) {
    return std::min(static_cast<int64_t>(static_cast<float>(count * in.c) * ratio), in.c);
  };
  const int64_t bounds[] = {0, share(1), share(2), in.c};
  const int64_t shifts[] = {-1, 1, 0};
  const AroundAxis around(x.shape, in.channels_last ? 3 : 1);
  const int64_t per_frame = around.outer / in.n;
  for (int64_t i = 0; i < around.outer; ++i) {
    for (int part = 0; part < 3; ++part) {
      const int64_t frame = i / per_frame % frames + shifts[part];
      const int64_t offset = (i * in.c + bounds[part]) * around.inner;
      const size_t bytes = (bounds[part + 1] - bounds[part]) * around.inner * SizeOf(out.dtype);
      if (frame < 0 || frame >= frames) {
        std::memset(At(out, offset), 0, bytes);
      } else {
        std::memcpy(At(out, offset), At(x, offset + shifts[part] * in.c * in.h * in.w), bytes);
      }
    }
  }
}

void Unfold(OpContext& op) {
  const Tensor& x = op.Input("X");
  const WindowGeometry g = PatchGeometry(op, "kernel_sizes", x.shape);
  Tensor& out = op.Output(
      "Y", x.dtype, {g.batch, CheckedMul(g.in_channels, g.taps()), CheckedMul(g.h.out, g.w.out)});
  if (!MustFill(op, out)) return;
  Compute<RealTypes>(op, x, out, [&](const auto* from, auto* to) {
    GatherColumns(g, from, g.batch * g.in_channels, {0, g.h.out}, to);
  });
}

// Each image becomes a sequence of its patches.
void Im2Sequence(OpContext& op) {
  const Tensor& x = op.Input("X");
  const WindowGeometry g = PatchGeometry(op, "kernels", x.shape);
  const int64_t width =
      CheckedMul(CheckedSize(g.in_channels, 1, "the number of channels"), g.taps());
  const int64_t patches = CheckedMul(g.h.out, g.w.out);
  Tensor& out = op.Output("Out", x.dtype, {CheckedMul(g.batch, patches), width});
  out.lod.clear();
  for (int64_t i = 0; i <= g.batch; ++i) out.lod.push_back(i * patches);
  if (!MustFill(op, out)) return;
  Compute<RealTypes>(op, x, out, [&]<typename T>(const T* from, T* to) {
    T* columns = op.Scratch<T>(out.size()).data();
    GatherColumns(g, from, g.batch * g.in_channels, {0, g.h.out}, columns);
    TransposeMatrices(columns, g.batch, width, patches, to);
  });
}

}  // namespace

Shuffle ShuffleOf(const OpContext& op, const Shape& x) {
  if (op.Is("pixel_shuffle")) return PixelShuffle(op, x);
  return op.Is("pixel_unshuffle") ? PixelUnshuffle(op, x) : ChannelShuffle(op, x);
}

WindowGeometry PatchGeometry(const OpContext& op, Name kernel_attr, const Shape& images) {
  WindowAttrs attrs(op.node().attrs, 2);
  if (op.IntsAttr("paddings").size() == 4) std::swap(attrs.pads_end[0], attrs.pads_begin[1]);
  WindowGeometry g = attrs.Place(images, ReadSizes(op.node().attrs, kernel_attr, 2, 1));
  g.h.CountWindows();
  g.w.CountWindows();
  return g;
}

std::span<const OpDef> ShuffleOps() {
  static constexpr OpDef kOps[] = {
      {"channel_shuffle", "X; groups data_format", "Out", ShuffleElements, OfRank<4>, MovesData},
      {"im2sequence", "X; kernels strides paddings", "Out", Im2Sequence, OfRank<2>, MovesData},
      {"pixel_shuffle", "X; upscale_factor data_format", "Out", ShuffleElements, OfRank<4>,
       MovesData},
      {"pixel_unshuffle", "X; downscale_factor data_format", "Out", ShuffleElements, OfRank<4>,
       MovesData},
      {"space_to_depth", "X; blocksize", "Out", SpaceToDepth, OfRank<4>, MovesData},
      {"temporal_shift", "X; seg_num shift_ratio data_format", "Out", TemporalShift, OfRank<4>,
       MovesData},
      {"unfold", "X; kernel_sizes strides paddings dilations", "Y", Unfold, OfRank<3>, MovesData},
  };
  return kOps;
}

}  // namespace oarlock::ops
