// The statistics of normalisations. Their kernels give only the normalised tensor, so the means and
// variances are computed beside them for the rare model that uses those.
#include "lite/import/expansions/expansion.h"
#include "lite/ir/data_layout.h"

namespace oarlock::ir {
namespace {

struct Moments {
  ValueId mean;
  ValueId variance;  // The biased one.
};

Moments MomentsOf(Expansion& op, ValueId x, const Shape& axes) {
  const ValueId deviations = op.Binary("elementwise_sub", x, op.Mean(x, axes.dims(), true));
  return {op.Mean(x, axes.dims()), op.Mean(op.Unary("square", deviations), axes.dims())};
}

ValueId Flatten(Expansion& op, ValueId x, int64_t first_axis, int64_t last_axis) {
  return op.Emit(
      "flatten_contiguous_range", {{"X", x}},
      {{"start_axis", op.context().Int(first_axis)}, {"stop_axis", op.context().Int(last_axis)}});
}

bool IsChannelsLast(const Expansion& op) {
  return LayoutOf(op.attrs(), "data_layout") == DataLayout::kChannelsLast;
}

// Paddle Inference sets is_test on every op, so what the file says of it does not count. A layer
// that was built with use_global_stats=False still normalises by the batch at hand.
void BatchNorm(Expansion& op) {
  const bool global = op.Take<bool>("use_global_stats", false);
  if (op.Take<bool>("trainable_statistics", false) && !global) {
    const ValueId x = IsChannelsLast(op) ? Flatten(op, op.Input("X"), 0, -2) : op.Input("X");
    const Moments batch = MomentsOf(op, op.Reshape(x, {0, 0, -1}), {0, 2});
    op.SetInput("Mean", batch.mean);
    op.SetInput("Variance", batch.variance);
  }
  if (!op.Take<bool>("fuse_with_relu", false)) return op.Keep();
  op.Give("Y", op.Unary("relu", op.KeepAsStep("Y")));
}

// Before Paddle 2.6 the statistics were vectors, which import marks with `flat_statistics`.
void LayerNorm(Expansion& op) {
  const bool flat = op.Take<bool>("flat_statistics", false);
  if (op.HasOutput("Mean") || op.HasOutput("Variance")) {
    const auto axis = op.attrs().GetAttr<int64_t>("begin_norm_axis", 1);
    const Moments rows = MomentsOf(op, Flatten(op, op.Input("X"), axis, -1), {-1});
    op.Give("Mean", flat ? op.Reshape(rows.mean, {-1}) : rows.mean);
    op.Give("Variance", flat ? op.Reshape(rows.variance, {-1}) : rows.variance);
  }
  op.Keep();
}

void GroupNorm(Expansion& op) {
  if (op.HasOutput("Mean") || op.HasOutput("Variance")) {
    ValueId x = op.Input("X");
    if (IsChannelsLast(op)) x = op.Transpose(Flatten(op, x, 1, -2), {0, 2, 1});
    const auto count = op.attrs().GetAttr<int64_t>("groups");
    const Moments groups = MomentsOf(op, op.Reshape(x, {0, count, -1}), {2});
    op.Give("Mean", groups.mean);
    op.Give("Variance", groups.variance);
  }
  op.Keep();
}

// SavedVariance holds the inverse of the standard deviation.
void InstanceNorm(Expansion& op) {
  if (op.HasOutput("SavedMean") || op.HasOutput("SavedVariance")) {
    const Moments planes = MomentsOf(op, op.Reshape(op.Input("X"), {0, 0, -1}), {2});
    const ValueId variance =
        op.Scale(op.Reshape(planes.variance, {-1}), 1, op.attrs().GetAttr<double>("epsilon", 1e-5));
    op.Give("SavedMean", op.Reshape(planes.mean, {-1}));
    op.Give("SavedVariance", op.Unary("rsqrt", variance));
  }
  op.Keep();
}

constexpr ExpansionRule kRules[] = {
    {"batch_norm", "batch_norm", BatchNorm},
    {"group_norm", "group_norm", GroupNorm},
    {"instance_norm", "instance_norm", InstanceNorm},
    {"layer_norm", "layer_norm", LayerNorm},
};

}  // namespace

std::span<const ExpansionRule> NormalizationExpansions() { return kRules; }

}  // namespace oarlock::ir
