// Operators that read images at computed positions.
#include "lite/delegates/simd/kernels/sampling.h"

#include <cmath>

#include "lite/core/cancellation.h"
#include "lite/delegates/simd/kernels/pixels.h"
#include "lite/delegates/simd/layers/matrix_product.h"
#include "lite/delegates/simd/layers/tensor_operators.h"
#include "lite/ops/detection/roi.h"
#include "lite/ops/layers/sampling.h"

namespace oarlock::simd {
namespace {

// The pixels around a point. Those outside the image, and those without weight, are `zeros`.
Corners Around(const Pixels& image, float y, float x, float factor = 1) {
  const auto [data, height, width, row_step, pixel_step, zeros] = image;
  Corners corners{{zeros, zeros, zeros, zeros}, {}};
  if (!(y > -1 && y < static_cast<float>(height) && x > -1 && x < static_cast<float>(width))) {
    corners.weights[0] = factor;
    return corners;
  }
  // Truncation rounds down from -1 on, once 1 is added in a type that does so exactly.
  const int64_t top = static_cast<int64_t>(double{y} + 1) - 1;
  const int64_t left = static_cast<int64_t>(double{x} + 1) - 1;
  const float down = y - static_cast<float>(top);
  const float across = x - static_cast<float>(left);
  for (int i = 0; i < 4; ++i) {
    const int64_t row = top + i / 2;
    const int64_t column = left + i % 2;
    const float weight = (i / 2 == 0 ? 1 - down : down) * (i % 2 == 0 ? 1 - across : across);
    if (row >= 0 && row < height && column >= 0 && column < width && weight != 0) {
      corners.pixels[i] = data + row * row_step + column * pixel_step;
    }
    corners.weights[i] = weight * factor;
  }
  return corners;
}

const float* Zeros(runtime::KernelContext& op, int64_t count) {
  const std::span<float> zeros = op.Scratch<float>(count);
  std::ranges::fill(zeros, 0);
  return zeros.data();
}

// Gives one pixel for each point of the grid, as an image or else as planes. `x` has its channels
// last.
void SamplePixels(runtime::KernelContext& op, const Settings& settings, const ops::GridAttrs& attrs,
                  View x, Tensor& out, bool as_planes) {
  const Tensor& grid = op.Input("Grid");
  const auto [batch, height, width, channels] =
      std::array{x.shape[0], x.shape[1], x.shape[2], x.shape[3]};
  // The images need not lie evenly, as when they are the heads of several sequences.
  Loops images;
  std::array<Loops, 3> axes;
  const auto split = [&] {
    images = x.loops;
    return images.SplitOff(channels, axes[2]) && images.SplitOff(width, axes[1]) &&
           images.SplitOff(height, axes[0]) && axes[2].Step() == 1 && axes[1].Step() &&
           axes[0].Step();
  };
  if (!split()) {
    x.MakeDense(op);
    split();
  }
  const Pixels first{x.data(),        height,          width,
                     *axes[0].Step(), *axes[1].Step(), Zeros(op, channels)};
  const int64_t points = grid.shape.Product(1, 3);
  const float* coordinates = grid.data<float>();
  const bool in_vectors = !attrs.nearest && !attrs.reflect && std::max(height, width) < 1 << 24 &&
                          first.row_step >= 0 && first.pixel_step >= 0 &&
                          height * first.row_step + width * first.pixel_step < INT32_MAX;
  settings.Report(in_vectors ? "sample_in_vectors" : "sample_by_point");
  const auto sample = [&](int64_t point, int64_t count, float* pixels) {
    Pixels image = first;
    image.data += images.OffsetOf(point / points);
    const float* at = coordinates + 2 * point;
    if (in_vectors)
      return SampleGrid(image, x.shape[3], attrs.align_corners, attrs.clamp, at, count, pixels);
    for (int64_t i = 0; i < count; ++i, at += 2) {
      BlendCorners(
          Around(image, attrs.Position(at[1], image.height), attrs.Position(at[0], image.width)),
          x.shape[3], pixels + i * x.shape[3]);
    }
  };

  const int64_t step =
      std::max<int64_t>(settings.budgets.elementwise_chunk() / channels, kCacheLine);
  const int64_t memory_size = as_planes ? step * channels + kCacheLine : 0;
  const auto memory = op.ThreadScratch<float>(memory_size);
  float* result = out.data<float>();
  const int64_t total = batch * points;
  const int64_t tasks = std::min(total, TaskCount(op.pool(), total * (8 * channels + 256)));
  op.pool().For(tasks, [&](int64_t task, int thread) {
    const int64_t size = x.shape[3];
    float* pixels = memory[thread];
    for (int64_t point = total * task / tasks, end = total * (task + 1) / tasks; point < end;) {
      const int64_t count = std::min({step, end - point, points - point % points});
      sample(point, count, as_planes ? pixels : result + point * size);
      if (as_planes)
        Transpose(pixels, size, result + point / points * points * size + point % points, points,
                  count, size);
      point += count;
    }
  });
}

class GridSampler : public Operator {
 public:
  GridSampler(Source image, bool gives_image)
      : image_(std::move(image)), gives_image_(gives_image) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const ops::GridAttrs attrs(op);
    const View x = image_.Read(op);
    const Shape shape = ops::SampledShape(ChannelsFirst(x.shape), op.Input("Grid").shape);
    Tensor& out =
        op.Output("Output", DataType::kFloat32, gives_image_ ? ChannelsLast(shape) : shape);
    if (ops::MustFill(op, out)) SamplePixels(op, settings, attrs, x, out, !gives_image_);
  }

 private:
  Source image_;
  bool gives_image_;
};

class RoiAlign : public Operator {
 public:
  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const Tensor& x = op.Input("X");
    const ops::Regions regions(op, ChannelsFirst(x.shape));
    Tensor& out = op.Output("Out", x.dtype, ChannelsLast(regions.OutputShape()));
    if (!ops::MustFill(op, out)) return;
    settings.Report("roi_align");
    struct Region {
      ops::Box<float> box;
      const float* image;
    };
    const int64_t count = out.shape[0];
    Region* all = op.Scratch<Region>(count).data();
    regions.ForEach<float>([&, next = all](int64_t image, const ops::Box<float>& box) mutable {
      *next++ = {box, x.data<float>() + image * x.shape.Product(1, 4)};
    });
    using Axis = ops::AlignedAxis<float>;
    Axis* axes = op.Scratch<Axis>(2 * op.pool().size()).data();
    for (int thread = 0; thread < op.pool().size(); ++thread) {
      std::construct_at(&axes[2 * thread], op, regions.rows, regions.height);
      std::construct_at(&axes[2 * thread + 1], op, regions.columns, regions.width);
    }
    float* results = out.data<float>();
    const int64_t size = out.size() / count;
    const int64_t tasks = std::min(count, TaskCount(op.pool(), 16 * out.size()));
    op.pool().For(tasks, [&](int64_t task, int thread) {
      Axis& down = axes[2 * thread];
      Axis& across = axes[2 * thread + 1];
      for (int64_t i = count * task / tasks; i < count * (task + 1) / tasks && !ShouldStop(); ++i) {
        down.Cover(all[i].box.y1, all[i].box.y2);
        across.Cover(all[i].box.x1, all[i].box.x2);
        Pool(all[i].image, regions.channels, down, across, results + i * size);
      }
    });
  }

 private:
  static void Pool(const float* image, int64_t channels, const ops::AlignedAxis<float>& down,
                   const ops::AlignedAxis<float>& across, float* out) {
    for (int64_t row = 0; row < std::ssize(down.bins); ++row) {
      for (int64_t column = 0; column < std::ssize(across.bins); ++column, out += channels) {
        const ops::Bin y = down.bins[row];
        const ops::Bin x = across.bins[column];
        if (y.end <= y.start || x.end <= x.start) {
          std::fill_n(out, channels, 0);
          continue;
        }
        BlendWindow(
            {image + (y.start * across.length + x.start) * channels, across.length * channels,
             y.end - y.start, x.end - x.start, &down.weights[row * down.length + y.start],
             &across.weights[column * across.length + x.start]},
            channels, out);
      }
    }
  }
};

// Samples the windows of some output pixels into the rows of a matrix, and multiplies that.
class DeformableConv : public Operator {
 public:
  DeformableConv(const ir::Node& node, ConstantPtr filter, PostOpList post_ops)
      : attrs_(node.attrs), filter_(std::move(filter)), post_ops_(std::move(post_ops)) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const Tensor& x = op.Input("Input");
    const Tensor& offset = op.Input("Offset");
    const Tensor* mask = op.OptionalInput("Mask");
    const ops::WindowGeometry g =
        ops::ConvGeometry(attrs_, ChannelsFirst(x.shape), filter_->shape());
    const int64_t groups = ops::DeformableGroups(
        op, g, ChannelsFirst(offset.shape),
        mask != nullptr ? std::optional(ChannelsFirst(mask->shape)) : std::nullopt);
    Tensor& out = op.Output("Output", x.dtype, ChannelsLast(g.OutputShape()));
    if (!ops::MustFill(op, out)) return;
    settings.Report("deformable");
    post_ops_.Report(settings);

    const int64_t depth = filter_->shape().Product(1, 4);
    const float* packed = packed_.Get(op, depth * Padded(g.out_channels), [&](float* floats) {
      PackFilters(op.pool(), *filter_, 1, floats);
    });
    const Windows windows{g,
                          groups,
                          offset.data<float>(),
                          ops::DataOrNull<float>(mask),
                          {x.data<float>(), g.h.in, g.w.in, g.w.in * g.in_channels, g.in_channels,
                           Zeros(op, g.in_channels)}};
    constexpr int64_t kPixels = 3 * kGemmRowStep;
    const int64_t pixels = g.batch * g.out_plane();
    const auto memory = op.ThreadScratch<float>(CheckedMul(kPixels, depth));
    const Sink sink{out.data<float>(), nullptr, post_ops_.Whole()};
    op.pool().For(CeilDiv(pixels, kPixels), [&](int64_t task, int thread) {
      if (ShouldStop()) return;
      const int64_t first = task * kPixels;
      const int64_t count = std::min(kPixels, pixels - first);
      float* rows = memory[thread];
      for (int64_t i = 0; i < count; ++i) windows.Sample(first + i, rows + i * depth);
      MatrixProduct{
          rows, count, depth, g.out_channels, packed, nullptr, sink.At(first * g.out_channels)}
          .Run();
    });
  }

 private:
  struct Windows {
    // Writes all the channels of one tap after another.
    void Sample(int64_t pixel, float* out) const {
      const int64_t channels = g.in_channels / groups;
      const int64_t row = pixel / g.w.out % g.h.out;
      for (int64_t group = 0; group < groups; ++group) {
        Pixels image = images;
        image.data += pixel / g.out_plane() * g.in_plane() * g.in_channels + group * channels;
        for (int64_t tap = 0; tap < g.taps(); ++tap) {
          const int64_t i = (pixel * groups + group) * g.taps() + tap;
          const float y = static_cast<float>(g.h.Source(row, tap / g.w.kernel)) + offsets[2 * i];
          const float x = static_cast<float>(g.w.Source(pixel % g.w.out, tap % g.w.kernel)) +
                          offsets[2 * i + 1];
          BlendCorners(Around(image, y, x, masks != nullptr ? masks[i] : 1), channels,
                       out + tap * g.in_channels + group * channels);
        }
      }
    }

    ops::WindowGeometry g;
    int64_t groups;
    const float* offsets;
    const float* masks;  // May be null.
    Pixels images;
  };

  ops::ConvAttrs attrs_;
  ConstantPtr filter_;
  PostOpList post_ops_;
  Packed packed_;
};

}  // namespace

OperatorPtr MakeGridSampler(Source image, bool gives_image) {
  return std::make_shared<GridSampler>(std::move(image), gives_image);
}

OperatorPtr MakeRoiAlign() { return std::make_shared<RoiAlign>(); }

OperatorPtr MakeDeformableConv(const ir::Node& node, ConstantPtr filter, PostOpList post_ops) {
  return std::make_shared<DeformableConv>(node, std::move(filter), std::move(post_ops));
}

}  // namespace oarlock::simd
