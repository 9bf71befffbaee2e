// Reading images at computed positions.
#include "lite/ops/layers/sampling.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "lite/ops/common/layout.h"
#include "lite/ops/common/matrix_product.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// The pixels around a point, with their weights in linear interpolation. Those outside the image
// are left out, and so count as zeros.
template <typename T>
class Neighbours {
 public:
  // Narrows the point down along one more axis, of at most three.
  void AddAxis(T position, int64_t dim, int64_t stride) {
    const int known = std::exchange(count_, 0);
    if (!(position > -1 && position < static_cast<T>(dim))) return;
    const auto before = pixels_;
    const auto low = static_cast<int64_t>(std::floor(position));
    const T fraction = position - std::floor(position);
    for (int64_t at = std::max<int64_t>(low, 0); at <= std::min(low + 1, dim - 1); ++at) {
      const T weight = at == low ? 1 - fraction : fraction;
      for (int i = 0; i < known && weight != 0; ++i) {
        pixels_[count_++] = {before[i].offset + at * stride, before[i].weight * weight};
      }
    }
  }

  T Sample(const T* plane) const {
    T sum = 0;
    for (int i = 0; i < count_; ++i) sum += plane[pixels_[i].offset] * pixels_[i].weight;
    return sum;
  }

 private:
  struct Pixel {
    int64_t offset;
    T weight;
  };
  std::array<Pixel, 8> pixels_{{{0, 1}}};
  int count_ = 1;
};

// The last axis of Grid holds x, y and, for volumes, z.
void GridSampler(OpContext& op) {
  const GridAttrs attrs(op);
  const Tensor& x = op.Input("X");
  const Tensor& grid = op.Input("Grid");
  const Shape shape = SampledShape(x.shape, grid.shape);
  const int64_t plane = x.shape.Product(2, x.rank());
  const int64_t channels = x.shape[1];
  Tensor& out = op.Output("Output", x.dtype, shape);
  if (!MustFill(op, out)) return;
  const int64_t points = shape.Product(2, shape.rank());
  const Shape strides = x.shape.Strides();
  Compute<RealTypes>(op, x, out, [&]<typename T>(const T* from, T* to) {
    const T* coordinate = Reals<T>(op, &grid);
    for (int64_t image = 0; image < shape[0]; ++image) {
      for (int64_t point = 0; point < points; ++point) {
        Neighbours<T> neighbours;
        for (int axis = x.rank() - 1; axis >= 2; --axis) {
          neighbours.AddAxis(attrs.Position(*coordinate++, x.shape[axis]), x.shape[axis],
                             strides[axis]);
        }
        for (int64_t c = image * channels; c < (image + 1) * channels; ++c) {
          to[c * points + point] = neighbours.Sample(from + c * plane);
        }
      }
    }
  });
}

// Maps the pixels of an image, which spans -1 to 1, through each matrix of Theta.
void AffineGrid(OpContext& op) {
  const Tensor& theta = op.Input("Theta");
  const Ints attr = op.IntsAttr("output_shape");
  const Shape image(attr.empty() ? op.IntValues(op.Input("OutputShape")) : attr);
  const int rank = image.rank() - 2;
  Require(rank == 2 || rank == 3, "the output shape {} must have 4 or 5 dimensions", image);
  RequireRank(theta, 3, "Theta");
  RequireShape(theta, {theta.shape[0], rank, rank + 1}, "Theta");
  Shape shape = image.Slice(2, image.rank());
  shape.Insert(0, theta.shape[0]);
  shape.push_back(rank);
  const bool align_corners = op.Attr<bool>("align_corners", true);
  Tensor& out = op.Output("Output", theta.dtype, shape);
  if (!MustFill(op, out)) return;
  const int64_t points = shape.Product(1, rank + 1);
  Compute<RealTypes>(op, theta, out, [&]<typename T>(const T* matrices, T* to) {
    for (int64_t point = 0; point < shape[0] * points; ++point) {
      std::array<T, 3> position{};
      int64_t rest = point;
      for (int i = 0; i < rank; ++i) {
        const int64_t dim = shape[rank - i];
        const int64_t span = std::max<int64_t>(align_corners ? dim - 1 : dim, 1);
        position[i] = static_cast<T>(2 * (rest % dim) + 1 - dim) / static_cast<T>(span);
        rest /= dim;
      }
      for (int i = 0; i < rank; ++i) {
        const T* row = matrices + (rest * rank + i) * (rank + 1);
        *to++ = std::inner_product(row, row + rank, position.begin(), row[rank]);
      }
    }
  });
}

// Like GatherColumns() for one output row of one image, with each tap moved by its two offsets,
// down and across, and scaled by its mask. A group of channels shares them.
template <typename T>
void GatherMovedColumns(const WindowGeometry& g, int64_t groups, int64_t row, const T* x,
                        const T* offsets, const T* masks, T* columns) {
  const int64_t channels = g.in_channels / groups;
  for (int64_t i = 0; i < groups * g.taps(); ++i) {
    const int64_t group = i / g.taps();
    const int64_t tap = i % g.taps();
    for (int64_t column = 0; column < g.w.out; ++column) {
      const int64_t point = row * g.w.out + column;
      const T* offset = offsets + 2 * i * g.out_plane() + point;
      const T mask = masks != nullptr ? masks[i * g.out_plane() + point] : 1;
      Neighbours<T> neighbours;
      neighbours.AddAxis(static_cast<T>(g.h.Source(row, tap / g.w.kernel)) + offset[0], g.h.in,
                         g.w.in);
      neighbours.AddAxis(
          static_cast<T>(g.w.Source(column, tap % g.w.kernel)) + offset[g.out_plane()], g.w.in, 1);
      for (int64_t c = group * channels; c < (group + 1) * channels; ++c) {
        columns[(c * g.taps() + tap) * g.w.out + column] =
            mask * neighbours.Sample(x + c * g.in_plane());
      }
    }
  }
}

void DeformableConv(OpContext& op) {
  const ConvAttrs attrs(op.node().attrs);
  const Tensor& x = op.Input("Input");
  const Tensor& filter = op.Input("Filter");
  const Tensor& offset = op.Input("Offset");
  const Tensor* mask = op.OptionalInput("Mask");
  const WindowGeometry g = ConvGeometry(attrs, x.shape, filter.shape);
  const int64_t groups = DeformableGroups(
      op, g, offset.shape, mask != nullptr ? std::optional(mask->shape) : std::nullopt);
  const int64_t taps = groups * g.taps();
  Tensor& out = op.Output("Output", x.dtype, g.OutputShape());
  if (!MustFill(op, out)) return;
  const int64_t outputs = g.out_channels / attrs.groups;
  const int64_t depth = filter.shape.Product(1, 4);
  Compute<RealTypes>(op, x, out, [&]<typename T>(const T* from, T* to) {
    const T* weights = Reals<T>(op, &filter);
    const T* offsets = Reals<T>(op, &offset);
    const T* masks = Reals<T>(op, mask);
    T* columns = op.Scratch<T>(CheckedMul(attrs.groups * depth, g.w.out)).data();
    std::fill_n(to, out.size(), T{0});
    for (int64_t image = 0; image < g.batch; ++image) {
      const int64_t first = image * taps * g.out_plane();
      for (int64_t row = 0; row < g.h.out; ++row) {
        GatherMovedColumns(g, groups, row, from + image * g.in_channels * g.in_plane(),
                           offsets + 2 * first, masks != nullptr ? masks + first : nullptr,
                           columns);
        for (int64_t i = 0; i < attrs.groups; ++i) {
          T* result = to + (image * attrs.groups + i) * outputs * g.out_plane() + row * g.w.out;
          AddProduct<T>({outputs, g.w.out, depth}, {weights + i * outputs * depth, depth},
                        {columns + i * depth * g.w.out, g.w.out}, {result, g.out_plane()});
        }
      }
    }
  });
}

void AffineGridTypes(TypeContext& op) {
  const bool computed = op.IntsAttr("output_shape").empty();
  const Length rank = op.CountFrom(computed ? "OutputShape" : "", "", "output_shape");
  op.AllOutputs({op.main().dtype, RankPlus(0, rank)});
}

}  // namespace

Shape SampledShape(const Shape& x, const Shape& grid) {
  const int rank = x.rank() - 2;
  Require(rank == 2 || rank == 3, "X must have rank 4 or 5, but its shape is {}", x);
  Require(grid.rank() == x.rank() && grid[0] == x[0] && grid.back() == rank,
          "Grid {} does not fit X {}", grid, x);
  RequireSize(x.Product(2, x.rank()), 1, "the size of an image");
  Shape shape = grid.Slice(0, rank + 1);
  shape.Insert(1, x[1]);
  return shape;
}

int64_t DeformableGroups(const OpContext& op, const WindowGeometry& g, const Shape& offset,
                         const std::optional<Shape>& mask) {
  const int64_t groups = SizeAttr(op, "deformable_groups", 1, 1);
  Require(g.in_channels % groups == 0, "{} channels do not divide into {} deformable groups",
          g.in_channels, groups);
  const int64_t taps = groups * g.taps();
  RequireShape({.shape = offset}, {g.batch, 2 * taps, g.h.out, g.w.out}, "Offset");
  if (mask) RequireShape({.shape = *mask}, {g.batch, taps, g.h.out, g.w.out}, "Mask");
  return groups;
}

std::span<const OpDef> SamplingOps() {
  static constexpr OpDef kOps[] = {
      {"affine_grid", "Theta OutputShape; output_shape align_corners", "Output", AffineGrid,
       AffineGridTypes, PerElement},
      {"deformable_conv",
       "Input Offset Mask Filter; strides paddings dilations deformable_groups groups", "Output",
       DeformableConv, OfRank<4>, PerFilterRow, kLayer},
      {"deformable_conv_v1",
       "Input Offset Filter; strides paddings dilations deformable_groups groups", "Output",
       DeformableConv, OfRank<4>, PerFilterRow, kLayer},
      {"grid_sampler", "X Grid; mode padding_mode align_corners", "Output", GridSampler, SameRank,
       PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
