#include "lite/delegates/simd/layers/joined_input.h"

#include "lite/delegates/simd/kernels/pixels.h"

namespace oarlock::simd {
namespace {

template <typename T>
const T* Table(runtime::KernelContext& op, const ir::Node& node, const ops::ResizeGeometry& resize,
               T (*source)(const ops::ResizeAttrs&, const ops::ResizeAxis&, int64_t)) {
  const ops::ResizeAttrs attrs(node.attrs);
  T* table = op.Scratch<T>(resize.output[3] + resize.output[2]).data();
  T* next = table;
  for (const ops::ResizeAxis& axis : {resize.axes[1], resize.axes[0]}) {
    for (int64_t i = 0; i < axis.out; ++i) *next++ = source(attrs, axis, i);
  }
  return table;
}

}  // namespace

void JoinedInput::WriteRow(int64_t image, int64_t y, float* out, int64_t stride,
                           float* scratch) const {
  const int64_t row_size = stored[2] * channels();
  const float* rows = data + image * stored[1] * row_size;
  if (linear == nullptr)
    return CopyRuns(PickedRow(image, y), nearest, channels(), out, stride, width, channels());
  const ops::LinearSource& row = linear[width + y];
  BlendRows(rows + row.low * row_size, rows + row.high * row_size, row.weight, scratch, row_size);
  BlendPixels(scratch, channels(), {linear, static_cast<size_t>(width)}, out, stride);
}

std::span<JoinedInput> ReadJoinedInputs(runtime::KernelContext& op,
                                        std::span<const ConcatInput> images, Shape& joined) {
  const std::span<JoinedInput> inputs = op.Scratch<JoinedInput>(std::ssize(images));
  for (size_t i = 0; i < images.size(); ++i) {
    const Tensor& image = op.tensor(images[i].value);
    JoinedInput& input =
        *std::construct_at(&inputs[i], JoinedInput{image.data<float>(), image.shape});
    Shape shape = ChannelsFirst(image.shape);
    if (const std::optional<ir::Node>& node = images[i].resize) {
      const ops::ResizeGeometry resize =
          op.AsNode(*node, [&] { return ops::ResizeGeometryOf(op, shape); });
      const bool has_tables = op.computing() && resize.output.size() > 0;
      if (has_tables && node->Is("nearest_interp_v2")) {
        input.nearest = Table(op, *node, resize, ops::NearestSource);
      } else if (has_tables && resize.output != shape) {  // Paddle copies an image of that size.
        input.linear = Table(op, *node, resize, ops::LinearSourceAt);
      }
      shape = resize.output;
    }
    input.width = shape[3];
    if (i == 0) joined = {shape[0], 0, shape[2], shape[3]};
    ops::Require(shape == Shape{joined[0], shape[1], joined[2], joined[3]},
                 "the shapes {} and {} differ outside axis 1", joined, shape);
    joined[1] += shape[1];
  }
  return inputs;
}

}  // namespace oarlock::simd
