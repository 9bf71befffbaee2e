// The files of PaddleOCR and PaddleClas, which have one form.
#include <cmath>

#include "model_parser/file_tree.h"
#include "tools/cli/commands/flag_values.h"
#include "tools/cli/recipe/toolkits.h"

namespace oarlock::cli {
namespace {

constexpr int64_t kDetectorStride = 32;

// The layout follows from what the model's input declares.
void ReadLayout(const Setting& step, Draft&) { step.AllowOnly({}); }

void ReadDecode(const Setting& step, Draft& draft) {
  step.AllowOnly({"img_mode", "to_rgb", "to_np", "channel_first", "ignore_orientation", "backend"});
  for (const char* unsupported : {"channel_first", "ignore_orientation"}) {
    if (step[unsupported].BoolOr(false)) step[unsupported].RefuseValue();
  }
  const std::string mode = step["img_mode"].TextOr(step["to_rgb"].BoolOr(true) ? "RGB" : "BGR");
  if (mode != "RGB" && mode != "BGR") step["img_mode"].RefuseValue();
  draft.recipe.bgr = mode == "BGR";
}

void ReadResize(const Setting& step, Draft& draft) {
  step.AllowOnly({"size", "resize_short", "interpolation", "backend", "return_numpy"});
  const std::string backend = parser::Lower(step["backend"].TextOr("cv2"));
  if (backend != "cv2" && backend != "pil") step["backend"].RefuseValue();
  const Filter filter = FilterOf(step["interpolation"], backend == "pil");
  draft.Add(step["resize_short"] ? ResizeShorterSide(step["resize_short"].Int(), filter)
                                 : ResizeTo(WidthFirst(step.Required("size")), filter));
}

void ReadCrop(const Setting& step, Draft& draft) {
  step.AllowOnly({"size"});
  const Size size = step["size"] ? WidthFirst(step["size"]) : Size{224, 224};
  draft.Add({CropCentre{size}, fmt::format("crop to {}", size)});
}

void ReadNormalize(const Setting& step, Draft& draft) {
  step.AllowOnly({"scale", "mean", "std", "order", "channel_num", "output_fp16"});
  if (step["channel_num"].IntOr(3) != 3) step["channel_num"].RefuseValue();
  const double scale = step["scale"].RealOr(1.0 / 255);
  if (scale == 0) step["scale"].Refuse("must not be 0");
  draft.Add(NormalizationOf(step, scale, ImageNet()));
}

// Scales only if a side passes `limit`, unless `kind` is "resize_long".
Step ResizeWithinLimit(int64_t limit, const std::string& kind) {
  const auto target = [=](Size size) {
    constexpr double kLongestSide = 4000;
    double scale = static_cast<double>(limit) / (kind == "min" ? Shorter(size) : Longer(size));
    if (kind == "min") scale = std::max(scale, 1.0);
    if (kind == "max") scale = std::min(scale, 1.0);
    size = ScaledDown(size, scale);
    if (Longer(size) > kLongestSide) size = ScaledDown(size, kLongestSide / Longer(size));
    size = Scaled(size, 1.0 / kDetectorStride);
    return Target{{size.width * kDetectorStride, size.height * kDetectorStride}};
  };
  const char* rule = kind == "min"   ? "shorter side at least"
                     : kind == "max" ? "longer side at most"
                                     : "longer side to";
  return {Resize{target}, fmt::format("{} {} in multiples of {}", rule, limit, kDetectorStride)};
}

Step DetectorResize(const Setting& step, const Draft& draft) {
  if (step["image_shape"]) {
    const Size shape = HeightFirst(step["image_shape"]);
    if (!step["keep_ratio"].BoolOr(false)) return ResizeTo(shape, Filter::kLinear);
    const auto target = [=](Size size) {
      const int64_t width = (size.width * shape.height + size.height - 1) / size.height;
      return Target{{RoundedUp({width, 1}, kDetectorStride).width, shape.height}};
    };
    return {Resize{target}, fmt::format("height to {}", shape.height)};
  }
  if (step["resize_long"] && !step["limit_side_len"] && !draft.IsForPaddleX()) {
    constexpr int64_t kMultiple = 128;
    const auto length = static_cast<double>(step["resize_long"].Int());
    const auto target = [=](Size size) {
      return Target{RoundedUp(ScaledDown(size, length / Longer(size)), kMultiple)};
    };
    return {Resize{target}, fmt::format("longer side to {} in multiples of {}", length, kMultiple)};
  }
  // PaddleX shrinks large pictures for its text detectors, and enlarges small ones for all others.
  const bool shrinks = draft.model_name.starts_with("PP-OCR") &&
                       draft.model_name.find("seal") == std::string::npos &&
                       !step["limit_side_len"];
  const std::string kind = step["limit_type"].TextOr(shrinks ? "max" : "min");
  if (kind != "min" && kind != "max" && kind != "resize_long") step["limit_type"].RefuseValue();
  return ResizeWithinLimit(
      step["limit_side_len"].IntOr(step["resize_long"].IntOr(shrinks ? 960 : 736)), kind);
}

void ReadDetectorResize(const Setting& step, Draft& draft) {
  step.AllowOnly({"image_shape", "keep_ratio", "resize_long", "limit_side_len", "limit_type"});
  // A tiny picture is padded first. That is too rare to be worth a description.
  draft.Add({Pad{[](Size size) {
    if (size.width + size.height >= 2 * kDetectorStride) return size;
    return Size{std::max(size.width, kDetectorStride), std::max(size.height, kDetectorStride)};
  }}});
  draft.Add(DetectorResize(step, draft));
}

// A line of text keeps its proportions up to the width `widest`, and is padded to `least`.
void AddLineSteps(Draft& draft, Size least, int64_t widest) {
  const auto widths = [=](Size size) {
    const double ratio = static_cast<double>(size.width) / static_cast<double>(size.height);
    const double exact =
        std::min(static_cast<double>(least.height) * ratio, static_cast<double>(widest));
    const int64_t whole = std::max(least.width, static_cast<int64_t>(exact));
    return Target{{std::min(static_cast<int64_t>(std::ceil(exact)), whole), least.height}};
  };
  draft.Add({Resize{widths}, fmt::format("height to {}", least.height)});
  draft.Add({Normalize{{0.5}, {0.5}}});
  draft.Add({Pad{[=](Size size) { return Size{std::max(size.width, least.width), size.height}; }},
             fmt::format("pad to a width of {}", least.width)});
}

Size LineShape(const Setting& step) {
  const Setting& shape = step.Required("image_shape");
  if (shape.Items().size() != 3) shape.Refuse("must be channels, height and width");
  return {shape.Items()[2]->Int(), shape.Items()[1]->Int()};
}

void ReadRecogniserResize(const Setting& step, Draft& draft) {
  constexpr int64_t kWidestLine = 3200;
  step.AllowOnly({"image_shape", "padding", "infer_mode", "eval_mode", "character_dict_path"});
  const Size shape = LineShape(step);
  if (step["padding"].BoolOr(true)) {
    AddLineSteps(draft, shape, std::max(shape.width, kWidestLine));
  } else {
    draft.Add(ResizeTo(shape, Filter::kLinear));
    draft.Add({Normalize{{0.5}, {0.5}}});
  }
}

void ReadDirectionResize(const Setting& step, Draft& draft) {
  step.AllowOnly({"image_shape"});
  AddLineSteps(draft, LineShape(step), LineShape(step).width);
}

void ReadTableResize(const Setting& step, Draft& draft) {
  step.AllowOnly({"max_len", "resize_bboxes", "infer_mode"});
  const int64_t length = step["max_len"].IntOr(488);
  Step resize = ResizeLongerSide(length);
  if (!draft.IsForPaddleX()) {
    resize.action = Resize{[=](Size size) {
      return Target{ScaledDown(size, static_cast<double>(length) / Longer(size))};
    }};
  }
  draft.Add(std::move(resize));
}

void ReadTablePadding(const Setting& step, Draft& draft) {
  step.AllowOnly({"size", "pad_value"});
  draft.Add(PadTo(HeightFirst(step.Required("size")), {step["pad_value"].RealOr(0)}));
}

constexpr StepReader kReaders[] = {
    {"DecodeImage", ReadDecode},
    {"ResizeImage", ReadResize},
    {"CropImage", ReadCrop},
    {"NormalizeImage", ReadNormalize},
    {"ToCHWImage", ReadLayout},
    {"DetResizeForTest", ReadDetectorResize},
    {"RecResizeImg", ReadRecogniserResize},
    {"ClsResizeImg", ReadDirectionResize},
    {"ResizeTableImage", ReadTableResize},
    {"PaddingTableImage", ReadTablePadding},
};

// The files list the steps of evaluation, of which these handle its labels and no pixels.
bool HandlesOnlyLabels(std::string_view name) {
  constexpr std::string_view kNames[] = {"KeepKeys",       "DetLabelEncode",   "ClsLabelEncode",
                                         "CTCLabelEncode", "MultiLabelEncode", "TableLabelEncode",
                                         "TableBoxEncode"};
  return std::ranges::find(kNames, name) != std::end(kNames);
}

void ReadRegionRules(const Setting& post, Decoding& decoding) {
  post.AllowOnly({"name", "thresh", "box_thresh", "max_candidates", "unclip_ratio", "use_dilation",
                  "score_mode", "box_type"});
  const auto is_second = [&](const char* key, const char* first, const char* second) {
    const std::string value = post[key].TextOr(first);
    if (value != first && value != second) post[key].RefuseValue();
    return value == second;
  };
  decoding.threshold = post["box_thresh"].RealOr(0.6);
  decoding.regions = {.pixel_threshold = post["thresh"].RealOr(0.3),
                      .growth = post["unclip_ratio"].RealOr(2),
                      .most = post["max_candidates"].IntOr(1000),
                      .dilate = post["use_dilation"].BoolOr(false),
                      .score_by_pixels = is_second("score_mode", "fast", "slow"),
                      .curved = is_second("box_type", "quad", "poly")};
  if (decoding.regions.growth < 0 || decoding.regions.growth > 10) {
    post["unclip_ratio"].Refuse("must be from 0 to 10");
  }
}

void ReadTableRules(const Setting& post, Draft& draft) {
  post.AllowOnly({"name", "character_dict", "merge_no_span_structure"});
  Decoding& decoding = draft.recipe.decoding;
  bool merges = false;
  for (const Setting* step : draft.root["PreProcess"]["transform_ops"].Items()) {
    merges = (*step)["TableLabelEncode"]["merge_no_span_structure"].BoolOr(merges);
  }
  decoding.labels = post.Required("character_dict").Texts();
  if (post["merge_no_span_structure"].BoolOr(merges)) {
    if (std::ranges::count(decoding.labels, "<td></td>") == 0) {
      decoding.labels.emplace_back("<td></td>");
    }
    std::erase(decoding.labels, "<td>");
  }
  decoding.cells_span_padding = draft.IsForPaddleX() && draft.model_name != "SLANet";
}

// One for all classes, a list, or a map from classes' numbers and "default".
void ReadThresholds(const Setting& thresholds, Decoding& decoding) {
  if (thresholds.IsMap()) {
    for (const auto& [key, value] : thresholds.Members()) {
      double& threshold =
          key == "default" ? decoding.threshold : decoding.class_thresholds[ParseInt(key)];
      threshold = value->Real();
    }
  } else if (thresholds.IsList()) {
    int64_t index = 0;
    for (const double value : thresholds.Reals()) decoding.class_thresholds[index++] = value;
  } else {
    decoding.threshold = thresholds.RealOr(decoding.threshold);
  }
}

// PaddleOCR puts the name among the settings, and PaddleClas above them.
void ReadPostProcess(const Setting& section, Draft& draft) {
  Decoding& decoding = draft.recipe.decoding;
  const bool is_flat = static_cast<bool>(section["name"]);
  if (!is_flat && section.Members().size() > 1) {
    section.Refuse("names more than one step", ErrorCode::kUnsupported);
  }
  const std::string name = is_flat ? section["name"].Text() : section.Members()[0].first;
  const Setting& post = is_flat ? section : section[name];
  if (name == "Topk" || name == "ClsPostProcess") {
    post.AllowOnly({"name", "topk", "label_list", "delimiter"});
    decoding = {.task = Task::kClasses, .labels = post["label_list"].Texts()};
    decoding.top_k = post["topk"].IntOr(1);
  } else if (name == "MultiLabelThreshOutput") {
    post.AllowOnly({"name", "threshold", "label_list", "delimiter"});
    decoding = {.task = Task::kLabelsAbove, .labels = post["label_list"].Texts()};
    ReadThresholds(post["threshold"], decoding);
  } else if (name == "NormalizeFeatures") {
    post.AllowOnly({"name"});
    decoding.task = Task::kFeatures;
  } else if (name == "CTCLabelDecode") {
    // Whether there is a space shows in the number of classes.
    post.AllowOnly({"name", "character_dict", "character_dict_path", "use_space_char"});
    decoding = {.task = Task::kText, .labels = post["character_dict"].Texts()};
  } else if (name == "DBPostProcess") {
    decoding.task = Task::kTextRegions;
    ReadRegionRules(post, decoding);
  } else if (name == "TableLabelDecode") {
    decoding.task = Task::kTable;
    ReadTableRules(post, draft);
  } else {
    decoding = UnknownDecoding(name);
  }
}

}  // namespace

void ReadTransformOps(Draft& draft) {
  const Setting& pre = draft.root["PreProcess"];
  pre.AllowOnly({"transform_ops"});
  for (const Setting* item : pre.Required("transform_ops").Items()) {
    if (item->Members().size() != 1) {
      item->Refuse("must have one step in each item, with its settings indented below it");
    }
    const auto& [name, step] = item->Members()[0];
    if (!HandlesOnlyLabels(name)) ReadStep(kReaders, name, *step, draft);
  }
  const Setting& post = draft.root["PostProcess"];
  try {
    if (!post.Members().empty()) ReadPostProcess(post, draft);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) throw;
    // The input is right all the same, so this is refused only when a result is wanted.
    draft.recipe.decoding = {.task = Task::kUnknown, .refusal = error.what()};
  }
}

}  // namespace oarlock::cli
