#include "tools/cli/recipe/toolkits.h"

#include "model_parser/base/text.h"
#include "model_parser/file_tree.h"

namespace oarlock::cli {

void ReadStep(std::span<const StepReader> readers, const std::string& name, const Setting& step,
              Draft& draft) {
  // Real files have fewer than ten, and each costs a pass over the picture.
  constexpr size_t kMostSteps = 32;
  const auto reader = std::ranges::find(readers, name, &StepReader::name);
  if (reader == readers.end()) {
    Fail(ErrorCode::kUnsupported, "Oarlock does not know the step \"{}\"", Shorten(name, 60));
  }
  if (draft.recipe.steps.size() > kMostSteps) Fail(ErrorCode::kLimit, "there are too many steps");
  try {
    reader->read(step, draft);
  } catch (const Error& error) {
    Fail(error.code(), "step {}: {}", name, error.what());
  }
}

Size WidthFirst(const Setting& sides) {
  if (!sides.IsList()) return {sides.Int(), sides.Int()};
  if (sides.Items().size() != 2) sides.Refuse("must be one number or two");
  return {sides.Items()[0]->Int(), sides.Items()[1]->Int()};
}

Size HeightFirst(const Setting& sides) {
  const Size size = WidthFirst(sides);
  return {size.height, size.width};
}

Filter FilterOf(const Setting& name, bool of_pillow) {
  struct Row {
    std::string_view opencv_names;
    Filter opencv;
    std::string_view pillow_names;
    Filter pillow;
  };
  constexpr Row kRows[] = {
      {"0 nearest", Filter::kNearest, "0 nearest", Filter::kPillowNearest},
      {"1 linear bilinear", Filter::kLinear, "2 linear bilinear", Filter::kPillowLinear},
      {"2 cubic bicubic", Filter::kCubic, "3 bicubic", Filter::kPillowCubic},
      {"3 area", Filter::kArea, "4 box", Filter::kPillowBox},
      {"4 lanczos lanczos4", Filter::kLanczos, "1 lanczos lanczos4", Filter::kPillowLanczos},
  };
  const std::string wanted = parser::Lower(name.TextOr("linear"));
  for (const Row& row : kRows) {
    const auto is_wanted = [&](std::string_view word) { return word == wanted; };
    if (FindWord(of_pillow ? row.pillow_names : row.opencv_names, is_wanted).empty()) continue;
    return of_pillow ? row.pillow : row.opencv;
  }
  name.RefuseValue();
}

Step NormalizationOf(const Setting& step, double scale, const Normalize& otherwise) {
  const Setting& mean = step["mean"];
  const Setting& deviation = step["std"];
  if (deviation && std::ranges::count(deviation.Reals(), 0.0) > 0)
    deviation.Refuse("must not be 0");
  return NormalizeLevels(scale, mean ? mean.Reals() : otherwise.mean,
                         deviation ? deviation.Reals() : otherwise.deviation);
}

Decoding UnknownDecoding(std::string_view name) {
  return {.task = Task::kUnknown,
          .refusal = fmt::format("the file asks for \"{}\"", Shorten(name, 60))};
}

std::optional<Recipe> ParseRecipe(std::string_view yaml) {
  const YamlDocument document(yaml);
  const Setting& root = document.root();
  Draft draft = {root, root["Global"]["model_name"].TextOr("")};
  if (root["PreProcess"]) {
    ReadTransformOps(draft);
  } else if (root["Preprocess"]) {
    ReadDetection(draft);
  } else if (root["Deploy"]) {
    ReadSegmentation(draft);
  } else if (draft.model_name == "UVDoc") {
    // Its file has no steps, since PaddleX knows them by this name.
    draft.recipe = {.bgr = true, .steps = {{Normalize()}}, .decoding = {.task = Task::kPicture}};
  } else {
    return std::nullopt;
  }
  return std::move(draft.recipe);
}

}  // namespace oarlock::cli
