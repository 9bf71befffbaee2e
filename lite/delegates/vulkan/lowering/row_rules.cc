// The ops that reduce or normalise along axes.
#include "lite/delegates/vulkan/failure.h"
#include "lite/delegates/vulkan/lowering/lowering.h"
#include "lite/delegates/vulkan/lowering/rows.h"
#include "lite/delegates/vulkan/lowering/rules.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/math/reduce.h"

namespace oarlock::vulkan {
namespace {

ops::AxisSet AxesFrom(int first, int rank) {
  ops::AxisSet axes;
  for (int axis = first; axis < rank; ++axis) axes.set(axis);
  return axes;
}

ops::AxisSet OneAxis(const Shape& shape, int64_t axis) {
  return ops::AxisSet().set(ops::AroundAxis(shape, axis).axis);
}

void LowerReduce(Lowering& lowering) {
  const ir::Node& node = lowering.node();
  const View x = lowering.Read("X");
  const ops::AxisSet axes = ops::ReducedAxes(lowering.op(), x.rank());
  if (node.Is("reduce_mean")) return lowering.Give(Mean(lowering, x, axes));
  const int function = node.Is("reduce_sum") ? kSum : node.Is("reduce_max") ? kLargest : kSmallest;
  lowering.Give(Reduce(lowering, x, axes, function));
}

// The indices are floats until they are downloaded.
void LowerArgExtreme(Lowering& lowering) {
  constexpr int64_t kMostExact = 1 << 24;
  View x = lowering.Read("X");
  const bool flat = lowering.op().Attr<bool>("flatten", false);
  if (flat) x = lowering.Reshape(x, {x.shape.size()});
  const int64_t axis = flat ? 0 : ops::IntArgument(lowering.op(), "axis", "axis", -1);
  if (ops::AroundAxis(x.shape, axis).length > kMostExact) {
    GiveUp("the shaders cannot search more than {} elements", kMostExact);
  }
  const int function = lowering.node().Is("arg_max") ? kIndexOfLargest : kIndexOfSmallest;
  Work work = Reduce(lowering, x, OneAxis(x.shape, axis), function);
  const View indices = lowering.NewTensor(work.shape, RowMajor(x.rank()), /*is_wide=*/true);
  lowering.StoreIn(std::move(work), indices);
  lowering.Give(indices);
}

void LowerSoftmax(Lowering& lowering) {
  const View x = lowering.Read("X");
  lowering.Give(Normalize(lowering, x, OneAxis(x.shape, lowering.op().Attr<int64_t>("axis", -1)),
                          lowering.node().Is("softmax") ? kSoftmax : kLogSoftmax));
}

// Normalises `x` along `axes`, and applies the node's Scale and Bias, read with the shape `affine`.
Work Standardize(Lowering& lowering, const View& x, ops::AxisSet axes, const Shape& affine) {
  const ir::Node& node = lowering.node();
  Work work = Normalize(lowering, x, axes,
                        node.Is("rms_normalize") ? kDivideByRootMeanSquare : kStandardize,
                        node.attrs.GetAttr<float>("epsilon", 1e-5F));
  for (const auto& [slot, kind] : {std::pair{"Scale", kMultiply}, {"Bias", kAdd}}) {
    if (node.Input(slot) == ir::kNoValue) continue;
    lowering.Apply(work, {kind}, lowering.Reshape(lowering.Read(slot), affine));
  }
  return work;
}

void LowerLayerNorm(Lowering& lowering) {
  const View x = lowering.Read("X");
  const int first = ops::NormalizeAxis(lowering.op().Attr<int64_t>("begin_norm_axis", 1), x.rank());
  lowering.Give(
      Standardize(lowering, x, AxesFrom(first, x.rank()), x.shape.Slice(first, x.rank())));
}

void LowerGroupNorm(Lowering& lowering) {
  const View x = lowering.Read("X");
  const bool channels_last = ops::IsChannelsLast(lowering.node().attrs, "data_layout");
  const int64_t channels = channels_last ? x.shape.back() : x.shape[1];
  const int64_t groups =
      lowering.node().Is("group_norm") ? lowering.op().Attr<int64_t>("groups") : channels;
  const int64_t plane = x.shape.size() / x.shape[0] / channels;
  Shape grouped = {x.shape[0], groups, channels / groups};
  Shape affine = grouped.Slice(1, 3);
  grouped.Insert(channels_last ? 1 : 3, plane);
  if (!channels_last) affine.push_back(1);
  const ops::AxisSet axes = ops::AxisSet().set(channels_last ? 1 : 2).set(3);
  lowering.Give(Standardize(lowering, lowering.Reshape(x, grouped), axes, affine));
}

}  // namespace

std::span<const Rule> RowRules() {
  constexpr delegates::Signature kNorm{.inputs = "X Scale? Bias?", .output = "Y"};
  constexpr delegates::Signature kGivesIndices{.inputs = "X", .output = ""};
  static constexpr Rule kRules[] = {
      {"reduce_sum", {"X"}, LowerReduce},
      {"reduce_mean", {"X"}, LowerReduce},
      {"reduce_max", {"X"}, LowerReduce},
      {"reduce_min", {"X"}, LowerReduce},
      {"arg_max", kGivesIndices, LowerArgExtreme},
      {"arg_min", kGivesIndices, LowerArgExtreme},
      {"softmax", {"X"}, LowerSoftmax},
      {"log_softmax", {"X"}, LowerSoftmax},
      {"layer_norm", kNorm, LowerLayerNorm},
      {"rms_normalize", kNorm, LowerLayerNorm},
      {"group_norm", kNorm, LowerGroupNorm},
      {"instance_norm", kNorm, LowerGroupNorm},
  };
  return kRules;
}

}  // namespace oarlock::vulkan
