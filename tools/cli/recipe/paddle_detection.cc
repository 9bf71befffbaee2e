// PaddleDetection's files, in the forms before and since its version 2.
#include <cmath>

#include "tools/cli/recipe/toolkits.h"

namespace oarlock::cli {
namespace {

std::string ArchitectureOf(const Draft& draft) { return draft.root["arch"].TextOr(""); }

// Scales both sides alike. The shorter one decides, unless the longer would then be too long.
Step ResizeToFit(Size bounds, Filter filter, const Draft& draft) {
  const bool is_for_paddlex = draft.IsForPaddleX();
  const auto target = [=](Size size) {
    if (is_for_paddlex) return Target{Scaled(size, ScaleToFit(size, bounds))};
    double scale = Shorter(bounds) / Shorter(size);
    if (std::nearbyint(scale * Longer(size)) > Longer(bounds))
      scale = Longer(bounds) / Longer(size);
    return Target{Scaled(size, scale), scale};
  };
  return {Resize{target, filter}, fmt::format("fit into {}", bounds)};
}

void ReadOldResize(const Setting& step, Draft& draft) {
  step.AllowOnly(
      {"type", "target_size", "max_size", "interp", "use_cv2", "image_shape", "resize_box"});
  const int64_t side = step.Required("target_size").Int();
  const int64_t longest = step["max_size"].Int(0);
  const Filter filter = FilterOf(step["interp"], !step["use_cv2"].BoolOr(true));
  const std::string architecture = ArchitectureOf(draft);
  const bool keeps_ratio = longest != 0 && (architecture == "RCNN" || architecture == "RetinaNet" ||
                                            architecture == "FCOS" || architecture == "SOLOv2");
  draft.Add(keeps_ratio ? ResizeToFit({longest, std::min(side, longest)}, filter, draft)
                        : ResizeTo({side, side}, filter));
  if (longest != 0 && step["image_shape"]) draft.Add(PadTo({longest, longest}, {0}));
}

void ReadResize(const Setting& step, Draft& draft) {
  if (step["max_size"]) {
    ReadOldResize(step, draft);
    return;
  }
  step.AllowOnly({"type", "target_size", "keep_ratio", "interp"});
  const Size size = HeightFirst(step.Required("target_size"));
  const Filter filter =
      !step["interp"] && draft.IsForPaddleX() ? Filter::kCubic : FilterOf(step["interp"]);
  draft.Add(step["keep_ratio"].BoolOr(!draft.IsForPaddleX()) ? ResizeToFit(size, filter, draft)
                                                             : ResizeTo(size, filter));
}

void ReadNormalize(const Setting& step, Draft& draft) {
  step.AllowOnly({"type", "mean", "std", "is_scale", "norm_type", "is_channel_first"});
  const double scale = step["is_scale"].BoolOr(true) ? 1.0 / 255 : 1;
  const std::string kind = step["norm_type"].TextOr("mean_std");
  if (kind != "mean_std" && kind != "none") step["norm_type"].RefuseValue();
  draft.Add(kind == "none" ? NormalizeLevels(scale, {0}, {1})
                           : NormalizationOf(step, scale, ImageNet()));
}

// The layout follows from what the model's input declares.
void ReadPermute(const Setting& step, Draft& draft) {
  step.AllowOnly({"type", "to_bgr", "channel_first"});
  if (step["to_bgr"].BoolOr(false)) SwapRedAndBlue(draft.recipe);
}

void ReadPad(const Setting& step, Draft& draft) {
  step.AllowOnly({"type", "size", "fill_value"});
  const Setting& fill = step["fill_value"];
  draft.Add(PadTo(HeightFirst(step.Required("size")),
                  fill ? fill.Reals() : std::vector{draft.IsForPaddleX() ? 127.5 : 114.0}));
}

void ReadPadStride(const Setting& step, Draft& draft) {
  step.AllowOnly({"type", "stride"});
  const int64_t stride = step["stride"].IntOr(draft.IsForPaddleX() ? 32 : 0, -1);
  if (stride > 0) draft.Add(PadToMultiple(stride));
}

void ReadWarpAffine(const Setting& step, Draft& draft) {
  step.AllowOnly({"type", "keep_res", "pad", "input_h", "input_w", "scale", "shift", "down_ratio"});
  SwapRedAndBlue(draft.recipe);
  if (step["keep_res"].BoolOr(draft.IsForPaddleX())) {
    draft.Add({Centre{.mask = step["pad"].IntOr(31, 0)}, "pad on all sides"});
  } else {
    const Size size = {step["input_w"].IntOr(512), step["input_h"].IntOr(512)};
    draft.Add({Centre{size}, fmt::format("centre in {}", size)});
  }
}

constexpr StepReader kReaders[] = {
    {"Resize", ReadResize},
    {"NormalizeImage", ReadNormalize},
    {"Normalize", ReadNormalize},
    {"Permute", ReadPermute},
    {"Pad", ReadPad},
    {"PadStride", ReadPadStride},
    {"WarpAffine", ReadWarpAffine},
};

// What the file asks for beyond scored boxes; empty if nothing.
std::string FurtherDecoding(const Draft& draft) {
  for (const char* key : {"tracker", "layout_unclip_ratio", "layout_merge_bboxes_mode"}) {
    if (draft.root[key]) return key;
  }
  if (draft.root["layout_nms"].BoolOr(false)) return "layout_nms";
  std::string architecture = ArchitectureOf(draft);
  for (const char* other : {"SOLOv2", "HRNet", "HigherHRNet", "METRO_Body", "CLRNet"}) {
    if (architecture == other) return architecture;
  }
  return {};
}

}  // namespace

void ReadDetection(Draft& draft) {
  for (const Setting* step : draft.root["Preprocess"].Items()) {
    ReadStep(kReaders, step->Required("type").Text(), *step, draft);
  }
  Decoding& decoding = draft.recipe.decoding;
  if (const std::string further = FurtherDecoding(draft); !further.empty()) {
    decoding = UnknownDecoding(further);
    return;
  }
  decoding.task = Task::kBoxes;
  decoding.labels = draft.root["label_list"].Texts();
  decoding.threshold = draft.root["draw_threshold"].RealOr(decoding.threshold);
  SuppressionRules& rules = decoding.suppression;
  if (draft.root["fpn_stride"]) rules.strides.clear();
  for (const Setting* stride : draft.root["fpn_stride"].Items()) {
    rules.strides.push_back(static_cast<double>(stride->Int()));
  }
  rules.overlap = draft.root["NMS"]["nms_threshold"].RealOr(rules.overlap);
  rules.most = draft.root["NMS"]["keep_top_k"].IntOr(rules.most, -1);
}

}  // namespace oarlock::cli
