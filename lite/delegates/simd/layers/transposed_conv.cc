// Along one axis, tap t of input i lands on output i * stride + t - pad. Writing t as
// j * stride + phase, output y is phase (y + pad) % stride of block (y + pad) / stride, and block q
// sums the inputs q - j: an ordinary window of ceil(kernel / stride) taps, in reverse.
#include <cstring>

#include "lite/delegates/simd/kernels/pixels.h"
#include "lite/delegates/simd/layers/image_layers.h"
#include "lite/delegates/simd/layers/packing.h"

namespace oarlock::simd {
namespace {

class DepthToSpace : public Layer {
 public:
  // The blocks outnumber the input's positions by `extra` along each axis.
  DepthToSpace(const ops::ConvAttrs& attrs, const Shape& filter, const Shape& extra)
      : attrs_(attrs), filter_(filter), extra_(extra) {}

  std::string_view name() const override { return "spread"; }

  Schedule ScheduleFor(runtime::KernelContext& /*op*/, const CacheBudgets& /*budgets*/,
                       const Shape& blocks) const override {
    const Shape input{blocks[0], filter_[0], blocks[2] - extra_[0], blocks[3] - extra_[1]};
    Schedule schedule{ops::ConvTransposeGeometry(attrs_, input, filter_)};
    ops::WindowGeometry& g = schedule.geometry;
    // A chain that starts here finds the rows of its input by these.
    g.in_channels = blocks[1];
    g.h.in = blocks[2];
    g.w.in = blocks[3];
    ops::Require(g.h.out + g.h.pad_begin <= blocks[2] * g.h.stride &&
                     g.w.out + g.w.pad_begin <= blocks[3] * g.w.stride,
                 "the output's padding is not below the stride");
    return schedule;
  }

  RowRange InputRows(const Schedule& schedule, RowRange rows) const override {
    const ops::WindowAxis& h = schedule.geometry.h;
    return {(rows.begin + h.pad_begin) / h.stride, (rows.end - 1 + h.pad_begin) / h.stride + 1};
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    const ops::WindowGeometry& g = schedule.geometry;
    const int64_t y = band.rows.begin + g.h.pad_begin;
    const int64_t run = g.w.stride * g.out_channels;
    const int64_t block = g.h.stride * run;
    const float* from =
        band.in.Row(y / g.h.stride) + y % g.h.stride * run + g.w.pad_begin / g.w.stride * block;
    // The padding may cut into the first block's run, and the row's end into the last one's.
    const int64_t size = schedule.out_row_size();
    const int64_t cut = g.w.pad_begin % g.w.stride * g.out_channels;
    const int64_t head = std::min(run - cut, size);
    const int64_t whole = (size - head) / run;
    float* to = std::copy_n(from + cut, head, band.sink.out);
    CopyRuns(from + block, nullptr, block, to, run, whole, run);
    std::copy_n(from + (1 + whole) * block, (size - head) % run, to + whole * run);
    ApplyPostOpsInPlace(band.sink, size);
  }

 private:
  ops::ConvAttrs attrs_;
  Shape filter_;
  Shape extra_;
};

// The dense filter, of shape [stride_h * stride_w * out, in, taps_h, taps_w].
void ArrangeBlocks(const Constant& filter, const Shape& strides, const Shape& shape, void* out) {
  const Buffer weights(filter.byte_size());
  filter.CopyTo(weights.data());
  const auto size = static_cast<int64_t>(SizeOf(filter.dtype()));
  const Shape& from = filter.shape();
  std::memset(out, 0, shape.size() * size);
  for (int64_t i = 0; i < from.size(); ++i) {
    const int64_t x = i % from[3];
    const int64_t y = i / from[3] % from[2];
    const int64_t plane = i / (from[3] * from[2]);
    const int64_t channel =
        (y % strides[0] * strides[1] + x % strides[1]) * from[1] + plane % from[1];
    const int64_t row =
        (channel * shape[1] + plane / from[1]) * shape[2] + shape[2] - 1 - y / strides[0];
    const int64_t place = row * shape[3] + shape[3] - 1 - x / strides[1];
    std::memcpy(static_cast<char*>(out) + place * size, weights.data<char>() + i * size, size);
  }
}

std::vector<float> Repeated(const std::vector<float>& once, int64_t times) {
  std::vector<float> values;
  for (int64_t i = 0; i < times; ++i) values.insert(values.end(), once.begin(), once.end());
  return values;
}

// It keeps narrow weights apart from the scales of their output channels.
ConstantPtr BlockFilter(const ConstantPtr& filter, const Shape& strides, const Shape& shape) {
  const Constant::Scaling* scaling = filter->scaling();
  if (scaling != nullptr && (scaling->factors.size() == 1 || scaling->axis == 1)) {
    return Constant::Scaled(
        BlockFilter(scaling->stored, strides, shape), 0,
        Repeated(scaling->factors, scaling->factors.size() == 1 ? 1 : strides.size()));
  }
  return Constant::Lazy(filter->dtype(), shape,
                        [=](void* out) { ArrangeBlocks(*filter, strides, shape, out); });
}

}  // namespace

TransposedConv MakeTransposedConv(const ops::ConvAttrs& attrs, const ConstantPtr& filter,
                                  const Constant* bias) {
  const Shape& from = filter->shape();
  const Shape strides = attrs.strides;
  const int64_t phases = strides.size();
  const Shape shape{phases * from[1], from[0], CeilDiv(from[2], strides[0]),
                    CeilDiv(from[3], strides[1])};

  ops::ConvAttrs dense(ir::DictionaryAttribute{});
  Shape extra;
  for (int axis = 0; axis < 2; ++axis) {
    const bool lengthened = attrs.output_size.rank() > 0 || attrs.output_padding[axis] > 0;
    dense.pads_begin[axis] = shape[2 + axis] - 1;
    dense.pads_end[axis] = shape[2 + axis] - (lengthened ? 0 : 1);
    extra.push_back(dense.pads_end[axis]);
  }
  return {dense, BlockFilter(filter, strides, shape),
          bias != nullptr ? Constant::Of({shape[0]}, Repeated(bias->ToFloats(), phases)) : nullptr,
          std::make_shared<DepthToSpace>(attrs, from, extra)};
}

}  // namespace oarlock::simd
