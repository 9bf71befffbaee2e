// A 3x3 convolution of a concatenation is the sum of one for each part. The parts that were much
// enlarged are taken out, and multiplied while they are small.
#include <algorithm>

#include "lite/delegates/simd/layers/packing.h"
#include "lite/delegates/simd/lowering/lowering.h"
#include "lite/delegates/simd/lowering/rules.h"

namespace oarlock::simd {
namespace {

// Below this, Winograd's algorithm needs hardly more multiplications.
constexpr double kLeastScale = 4;

// The results do not depend on this being true in a run.
bool IsMuchEnlarged(const ConcatInput& image) {
  if (!image.resize || !image.resize->Is("nearest_interp_v2")) return false;
  const auto scales = image.resize->attrs.GetAttr<std::vector<double>>("scale", {});
  return !scales.empty() && std::ranges::min(scales) >= kLeastScale;
}

// The filter for some of its input channels.
ConstantPtr PartOfFilter(const ConstantPtr& filter, const std::vector<int64_t>& channels) {
  Shape shape = filter->shape();
  shape[1] = std::ssize(channels);
  return Constant::Lazy(DataType::kFloat32, shape, [=](void* destination) {
    const Buffer whole = ReadFloats(*filter);
    const int64_t taps = shape.Product(2, 4);
    auto* out = static_cast<float*>(destination);
    for (int64_t output = 0; output < shape[0]; ++output) {
      const float* own = whole.data<float>() + output * filter->shape()[1] * taps;
      for (const int64_t channel : channels) out = std::copy_n(own + channel * taps, taps, out);
    }
  });
}

}  // namespace

bool HasEnlargedParts(std::span<const ConcatInput> images, const ops::ConvAttrs& attrs,
                      const Shape& filter) {
  const Shape ones{1, 1};
  if (filter.Slice(2, 4) != Shape{3, 3} || attrs.groups != 1 || attrs.strides != ones ||
      attrs.dilations != ones || attrs.pads_begin != ones || attrs.pads_end != ones ||
      attrs.padding_algorithm != ops::PaddingAlgorithm::kExplicit) {
    return false;
  }
  int64_t channels = 0;
  for (const ConcatInput& image : images) {
    if (image.channels == 0) return false;
    channels += image.channels;
  }
  const int64_t enlarged = std::ranges::count_if(images, IsMuchEnlarged);
  return channels == filter[1] && enlarged > 0 && enlarged < std::ssize(images);
}

std::vector<LayerPtr> LayersByParts(std::span<const ConcatInput> images,
                                    const ops::ConvAttrs& attrs, const ConstantPtr& filter,
                                    const Constant* bias) {
  std::vector<ConcatInput> joined;
  std::vector<ConcatInput> enlarged;
  std::vector<int64_t> joined_channels;
  std::vector<ConstantPtr> filters;
  for (int64_t next = 0; const ConcatInput& image : images) {
    std::vector<int64_t> channels(image.channels);
    for (int64_t& channel : channels) channel = next++;
    if (IsMuchEnlarged(image)) {
      enlarged.push_back(image);
      filters.push_back(PartOfFilter(filter, channels));
    } else {
      joined.push_back(image);
      joined_channels.insert(joined_channels.end(), channels.begin(), channels.end());
    }
  }
  return {MakeConcat(std::move(joined)),
          MakeDenseConv(attrs, PartOfFilter(filter, joined_channels), bias),
          MakeAddEnlargedConv(std::move(enlarged), filters)};
}

}  // namespace oarlock::simd
