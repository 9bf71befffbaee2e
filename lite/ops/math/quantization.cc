// The graph's own quantisation ops, which no file has. A quantised tensor holds int8 numbers, its
// *levels*, and level 0 stands for 0. Both ops multiply by the attribute `scale` or, if there is
// one, by the input Scale, which is broadcast from `axis`.
#include "lite/ops/math/quantization.h"

#include <cmath>

#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/elements.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// Gives `finish(x * factor)` for each element.
template <typename Result, typename Finish>
void MapScaled(OpContext& op, const Finish& finish) {
  const Tensor& x = op.Input("X");
  const Tensor* scale = op.OptionalInput("Scale");
  const Broadcast shapes = BroadcastShapes(x.shape, scale != nullptr ? scale->shape : Shape{},
                                           scale != nullptr ? op.Attr<int64_t>("axis", -1) : -1);
  const auto single = op.Attr<float>("scale", 1);
  Tensor& out = op.Output("Out", kDataTypeOf<Result>, shapes.out);
  if (!op.computing()) return;
  const auto* values = ElementsAs<float>(op, x);
  const float* factors = scale != nullptr ? ElementsAs<float>(op, *scale) : &single;
  auto* results = out.data<Result>();
  for (StridedWalk walk(out.shape, {BroadcastStrides(shapes.x, out.shape),
                                    BroadcastStrides(shapes.y, out.shape)});
       !walk.done(); walk.Next()) {
    for (int64_t i = 0; i < walk.length(); ++i) {
      results[walk.position() + i] = finish(values[walk.offset(0) + i * walk.step(0)] *
                                            factors[walk.offset(1) + i * walk.step(1)]);
    }
  }
}

void Quantize(OpContext& op) {
  const Quantizer quantizer = QuantizerOf(op.node());
  MapScaled<int8_t>(op, [&](float value) {
    if (std::isnan(value)) return int8_t{0};
    value = std::clamp(value, quantizer.low, quantizer.high);
    return static_cast<int8_t>(quantizer.half_to_even ? std::nearbyint(value) : std::round(value));
  });
}

void Dequantize(OpContext& op) {
  MapScaled<float>(op, [](float value) { return value; });
}

template <DataType kResult>
void Types(TypeContext& op) {
  op.AllOutputs(
      {kResult, LargerRank(op.main().rank, op.Has("Scale") ? op.Input("Scale").rank : 0)});
}

}  // namespace

Quantizer QuantizerOf(const ir::Node& node) {
  const auto low = node.attrs.GetAttr<int64_t>("low", INT8_MIN);
  const auto high = node.attrs.GetAttr<int64_t>("high", INT8_MAX);
  Require(INT8_MIN <= low && low <= high && high <= INT8_MAX,
          "the levels from {} to {} do not fit int8", low, high);
  return {node.attrs.GetAttr<float>("scale", 1), static_cast<float>(low), static_cast<float>(high),
          node.attrs.GetAttr<bool>("half_to_even", false)};
}

std::span<const OpDef> QuantizationOps() {
  static constexpr OpDef kOps[] = {
      {"quantize_levels", "X Scale; scale axis low high half_to_even", "Out", Quantize,
       Types<DataType::kInt8>, PerElement},
      {"dequantize_levels", "X Scale; scale axis", "Out", Dequantize, Types<DataType::kFloat32>,
       PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
