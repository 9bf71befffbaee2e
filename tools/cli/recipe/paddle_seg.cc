// PaddleSeg's files.
#include "tools/cli/recipe/toolkits.h"

namespace oarlock::cli {
namespace {

// PaddleX's one anomaly detector has such a file too, but other defaults and another result.
bool FindsAnomalies(const Draft& draft) { return draft.model_name == "STFPM"; }

// PaddleSeg resizes real numbers, and PaddleX whole levels.
void AddResize(Step step, Draft& draft) {
  std::get<Resize>(step.action).whole_levels = draft.IsForPaddleX();
  draft.Add(std::move(step));
}

void ReadResize(const Setting& step, Draft& draft) {
  step.AllowOnly({"type", "target_size", "keep_ratio", "size_divisor", "interp"});
  const bool has_own_defaults = draft.IsForPaddleX() && !FindsAnomalies(draft);
  const Setting& sides = step["target_size"];
  if (has_own_defaults && (!sides || sides.Reals()[0] == -1)) return;
  const Size bounds = sides ? WidthFirst(sides) : Size{512, 512};
  const bool keeps_ratio = step["keep_ratio"].BoolOr(has_own_defaults);
  const int64_t multiple = step["size_divisor"].IntOr(has_own_defaults ? 32 : 1);
  const auto target = [=](Size size) {
    return Target{
        RoundedUp(keeps_ratio ? Scaled(size, ScaleToFit(size, bounds)) : bounds, multiple)};
  };
  AddResize({Resize{target, FilterOf(step["interp"])},
             fmt::format("{} {}{}", keeps_ratio ? "fit into" : "resize to", bounds,
                         multiple > 1 ? fmt::format(" in multiples of {}", multiple) : "")},
            draft);
}

void ReadResizeByLong(const Setting& step, Draft& draft) {
  step.AllowOnly({"type", "long_size"});
  AddResize(ResizeLongerSide(step.Required("long_size").Int()), draft);
}

void ReadResizeByShort(const Setting& step, Draft& draft) {
  step.AllowOnly({"type", "short_size"});
  AddResize(ResizeShorterSide(step.Required("short_size").Int(), Filter::kLinear), draft);
}

void ReadLimitLong(const Setting& step, Draft& draft) {
  step.AllowOnly({"type", "min_long", "max_long"});
  const auto least = static_cast<double>(step["min_long"].IntOr(1));
  const auto most = static_cast<double>(step["max_long"].IntOr(1'000'000));
  if (least > most) step["min_long"].Refuse("is more than max_long");
  const auto target = [=](Size size) {
    return Target{Scaled(size, std::clamp(Longer(size), least, most) / Longer(size))};
  };
  AddResize({Resize{target}, fmt::format("longer side from {} to {}", least, most)}, draft);
}

void ReadNormalize(const Setting& step, Draft& draft) {
  step.AllowOnly({"type", "mean", "std"});
  draft.Add(NormalizationOf(step, 1.0 / 255, {{0.5}, {0.5}}));
}

void ReadPadding(const Setting& step, Draft& draft) {
  step.AllowOnly({"type", "target_size", "im_padding_value", "label_padding_value"});
  const Setting& fill = step["im_padding_value"];
  draft.Add(
      PadTo(WidthFirst(step.Required("target_size")), fill ? fill.Reals() : std::vector{127.5}));
}

constexpr StepReader kReaders[] = {
    {"Resize", ReadResize},
    {"ResizeByLong", ReadResizeByLong},
    {"ResizeByShort", ReadResizeByShort},
    {"LimitLong", ReadLimitLong},
    {"Normalize", ReadNormalize},
    {"Padding", ReadPadding},
};

}  // namespace

void ReadSegmentation(Draft& draft) {
  for (const Setting* step : draft.root["Deploy"].Required("transforms").Items()) {
    ReadStep(kReaders, step->Required("type").Text(), *step, draft);
  }
  draft.recipe.decoding =
      FindsAnomalies(draft) ? UnknownDecoding(draft.model_name) : Decoding{Task::kMask};
}

}  // namespace oarlock::cli
