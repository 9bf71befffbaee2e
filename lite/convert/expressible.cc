#include "lite/convert/expressible.h"

#include <algorithm>
#include <cmath>

namespace oarlock::convert {
namespace {

bool Flag(const Draft& op, std::string_view name) { return op.attrs.GetAttr<bool>(name, false); }

void RefuseIf(bool holds, std::string_view form) {
  if (holds) Fail(ErrorCode::kUnsupported, "{}", form);
}

bool EndsBackwardsAtLast(const Draft& op) {
  const auto ends = op.attrs.GetAttr<std::vector<int64_t>>("ends", {});
  const auto steps =
      op.attrs.GetAttr<std::vector<int64_t>>(op.type == "set_value" ? "steps" : "strides", {});
  for (size_t i = 0; i < std::min(ends.size(), steps.size()); ++i) {
    if (ends[i] == -1 && steps[i] < 0) return true;
  }
  return false;
}

// PaddlePaddle 3.3 resizes otherwise than 2.6 in two corners.
void RequireSameSampling(const Draft& op, const Shape& in, const Shape& out) {
  if (in.rank() != out.rank()) return;
  const int first = op.attrs.GetAttr<std::string>("data_layout", "").ends_with('C') ? 1 : 2;
  const bool centres = Flag(op, "centre_lone_pixel") && !Flag(op, "align_corners");
  const auto scales = op.attrs.GetAttr<std::vector<double>>("scale", {});
  for (int i = 0; i < in.rank() - 2; ++i) {
    const int64_t from = in[first + i];
    const int64_t to = out[first + i];
    RefuseIf(centres && to == 1 && from != 1, "to a single pixel");
    if (op.inputs.size() > 1 || i >= std::ssize(scales)) continue;
    const auto narrow = static_cast<float>(scales[i]);
    const bool agrees =
        from > 0 && to > 0 ? std::trunc(static_cast<float>(from) * narrow) == static_cast<float>(to)
                           : narrow == scales[i];
    RefuseIf(!agrees, "with a scale that float32 may round otherwise");
  }
}

// PaddlePaddle 3 gave these functions more options, or mended them.
void RequireOlderFunction(const Draft& op, const OpWriter& writer) {
  const auto rank = [&](const std::string& slot) {
    return writer.TypeOf(op.Input(slot)).shape.rank();
  };
  RefuseIf(Flag(op, "default_rtol_if_no_atol"), "with atol or rtol");
  RefuseIf(Flag(op, "density"), "with density");
  RefuseIf(Flag(op, "log_target"), "with log_target");
  RefuseIf(Flag(op, "weighs_whole_softplus") && op.inputs.contains("pos_weight"),
           "with pos_weight");
  RefuseIf(Flag(op, "scalar_infos") && op.outputs.contains("Infos") && rank("X") == 2,
           "with the infos of one matrix");
  RefuseIf(op.type == "nanmedian" && op.attrs.GetAttr<std::string>("mode", "avg") != "avg",
           "with a mode");
  RefuseIf(op.type == "top_p_sampling" &&
               op.attrs.GetAttr<std::string>("mode", "truncate") != "truncate",
           "with a mode");
  RefuseIf(op.type == "truncated_gaussian_random" && op.attrs.HasAttr("a"), "with bounds");
  if (!Flag(op, "keeps_order")) return;
  if (op.type != "trace") return RefuseIf(rank("X") < rank("Y"), "with fewer axes in X than in Y");
  const auto axis = [&](std::string_view name, int fallback) {
    const int64_t given = op.attrs.GetAttr<int>(name, fallback);
    return given < 0 ? given + rank("Input") : given;
  };
  RefuseIf(op.attrs.GetAttr<int>("offset", 0) != 0 && axis("axis1", 0) > axis("axis2", 1),
           "with an offset and its axes in falling order");
}

}  // namespace

void RequireExpressible(const Draft& op, const OpWriter& writer) {
  RefuseIf(op.attrs.GetAttr<std::string>("norm_region", "").starts_with("Within"),
           "within a channel");
  RefuseIf(op.type.ends_with("_with_index") && Flag(op, "ceil_mode"), "with ceil_mode");
  RefuseIf(op.type == "cumprod" && (Flag(op, "exclusive") || Flag(op, "reverse")),
           "with exclusive or reverse");
  RefuseIf(Flag(op, "python_ends") && EndsBackwardsAtLast(op), "backwards to an end of -1");
  RefuseIf(Flag(op, "divide_by_window"), "with the divisor of Paddle 1");
  RequireOlderFunction(op, writer);
  RefuseIf(
      op.type == "unpool" && !op.attrs.HasAttr("output_size") && !op.inputs.contains("output_size"),
      "without an output_size");
  if (Flag(op, "scale_in_double")) {
    RequireSameSampling(op, writer.TypeOf(op.Input("X")).shape,
                        writer.TypeOf(op.Output("Out")).shape);
  }
}

}  // namespace oarlock::convert
