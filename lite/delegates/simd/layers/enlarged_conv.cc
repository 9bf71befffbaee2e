// A 3x3 convolution of images that a nearest resize enlarges. Each pixel is multiplied by all nine
// taps while its image is small, and an output then only adds up nine of those products.
#include "lite/delegates/simd/layers/joined_input.h"
#include "lite/delegates/simd/layers/matrix_product.h"

namespace oarlock::simd {
namespace {

constexpr int64_t kSide = 3;
constexpr int64_t kTaps = kSide * kSide;

// From [out, in, 3, 3] to a 1x1 filter whose outputs are [3, 3, out].
ConstantPtr TapsAsOutputs(const ConstantPtr& filter) {
  const int64_t pairs = filter->shape().Product(0, 2);
  return Constant::Lazy(DataType::kFloat32, {kTaps * filter->shape()[0], filter->shape()[1], 1, 1},
                        [=](void* out) {
                          Transpose(ReadFloats(*filter).data<float>(), kTaps,
                                    static_cast<float*>(out), pairs, pairs, kTaps);
                        });
}

class EnlargedConv : public Layer {
 public:
  EnlargedConv(std::vector<ConcatInput> images, std::span<const ConstantPtr> filters)
      : images_(std::move(images)), packed_(filters.size()) {
    for (const ConstantPtr& filter : filters) filters_.push_back(TapsAsOutputs(filter));
  }

  std::string_view name() const override { return "add_enlarged_conv"; }

  Schedule ScheduleFor(runtime::KernelContext& op, const CacheBudgets& budgets,
                       const Shape& input) const override {
    Shape joined;
    const std::span<JoinedInput> inputs = ReadJoinedInputs(op, images_, joined);
    ops::Require(joined == Shape{input[0], joined[1], input[2], input[3]},
                 "the shapes {} and {} differ outside axis 1", joined, input);
    Schedule schedule = ScheduleRowForRow(input);
    schedule.band = 1;
    schedule.cost = 2 * kSide * std::ssize(inputs);
    schedule.table = inputs.data();
    for (size_t i = 0; i < inputs.size(); ++i) {
      ops::Require(inputs[i].channels() == filters_[i]->shape()[1],
                   "the input {} does not fit the filter", joined);
      schedule.scratch = std::max(schedule.scratch, inputs[i].stored[2] * kSide * input[1]);
      if (op.computing() && joined.size() > 0) Multiply(op, budgets, i, inputs[i]);
    }
    return schedule;
  }

  void Compute(const Schedule& schedule, const Band& band) const override {
    const ops::WindowGeometry& g = schedule.geometry;
    const float* in = band.in.Row(band.rows.begin);
    for (const JoinedInput& products :
         std::span(static_cast<const JoinedInput*>(schedule.table), images_.size())) {
      TapProducts taps{.width = products.stored[2], .channels = g.out_channels};
      for (int64_t tap = 0; tap < kSide; ++tap) {
        const int64_t y = band.rows.begin + tap - 1;
        if (y < 0 || y >= g.h.out) continue;
        taps.rows[taps.row_count++] =
            products.PickedRow(band.image, y) + tap * kSide * taps.channels;
      }
      AddTapProducts(taps, {products.nearest, static_cast<size_t>(g.w.out)}, band.scratch,
                     std::exchange(in, band.sink.out), band.sink.out);
    }
    ApplyPostOpsInPlace(band.sink, schedule.out_row_size());
  }

 private:
  // Puts the image's products in its place.
  void Multiply(runtime::KernelContext& op, const CacheBudgets& budgets, size_t index,
                JoinedInput& image) const {
    const Constant& filter = *filters_[index];
    const int64_t columns = filter.shape()[0];
    const int64_t pixels = image.stored.Product(0, 3);
    const float* packed =
        packed_[index].Get(op, Padded(columns) * image.channels(),
                           [&](float* floats) { PackFilters(op.pool(), filter, 1, floats); });
    float* out = op.Scratch<float>(CheckedMul(pixels, columns)).data();
    MatrixProduct{.left = image.data,
                  .rows = pixels,
                  .depth = image.channels(),
                  .columns = columns,
                  .packed = packed,
                  .sink = {out},
                  .most_left = budgets.product_left()}
        .RunOnPool(op);
    image.data = out;
    image.stored[3] = columns;
  }

  std::vector<ConcatInput> images_;
  std::vector<ConstantPtr> filters_;
  std::vector<Packed> packed_;
};

}  // namespace

LayerPtr MakeAddEnlargedConv(std::vector<ConcatInput> images,
                             std::span<const ConstantPtr> filters) {
  return std::make_shared<EnlargedConv>(std::move(images), filters);
}

}  // namespace oarlock::simd
