#include "tools/cli/recipe/recipe.h"

#include <algorithm>

#include "model_parser/base/text.h"
#include "model_parser/source_paths.h"
#include "tools/cli/io/files.h"
#include "tools/cli/recipe/steps.h"

namespace oarlock::cli {
namespace {

// Those that hold a whole tokenizer have a few megabytes.
constexpr int64_t kMostYamlBytes = 16 << 20;

struct YamlFile {
  std::string name;
  std::string text;
};

std::optional<YamlFile> FindYaml(const ModelFile& model, const std::string& config) {
  if (config == "none") return std::nullopt;
  if (!config.empty()) return YamlFile{config, ReadFile(config)};
  for (const char* name : {"inference.yml", "infer_cfg.yml", "deploy.yaml"}) {
    if (auto text = ReadSettingsBeside(model, name, kMostYamlBytes)) {
      return YamlFile{name, std::move(*text)};
    }
  }
  return std::nullopt;
}

Recipe ReadRecipe(const YamlFile& file, bool flags_normalize) {
  try {
    if (std::ssize(file.text) > kMostYamlBytes) Fail(ErrorCode::kLimit, "the file is too large");
    std::optional<Recipe> recipe = ParseRecipe(file.text);
    if (!recipe && flags_normalize) return {};
    if (!recipe) {
      Fail(ErrorCode::kUnsupported,
           "it has no steps for pictures under PreProcess, Preprocess or Deploy");
    }
    recipe->source = file.name;
    return std::move(*recipe);
  } catch (const Error& error) {
    Fail(error.code(),
         "{}: {}; to do without this file, add --config none, and give --size, --mean and --std",
         file.name, error.what());
  }
}

void ImposeNormalization(std::vector<Step>& steps, const PictureOptions& options) {
  if (std::ranges::none_of(steps, Normalizes)) steps.push_back({Normalize()});
  auto& normalize = std::get<Normalize>(std::ranges::find_if(steps, Normalizes)->action);
  if (!options.mean.empty()) normalize.mean = options.mean;
  if (!options.deviation.empty()) normalize.deviation = options.deviation;
}

std::string FormatChannels(std::vector<double> values) {
  if (std::ranges::count(values, values[0]) == std::ssize(values)) values.resize(1);
  std::vector<std::string> texts;
  for (const double value : values) texts.push_back(fmt::format("{:.6g}", value));
  return Join(texts, ",");
}

}  // namespace

void ImposeSize(Recipe& recipe, Size size) {
  Step imposed = ResizeTo(size, Filter::kLinear);
  for (const Step& step : recipe.steps) {
    const auto* first = std::get_if<Resize>(&step.action);
    if (first == nullptr) continue;
    imposed = ResizeTo(size, first->filter);
    break;
  }
  std::erase_if(recipe.steps, [](const Step& step) { return !Normalizes(step); });
  recipe.steps.insert(recipe.steps.begin(), imposed);
}

Recipe RecipeFor(const ModelFile& model, const PictureOptions& options) {
  const bool flags_normalize = !options.mean.empty() || !options.deviation.empty();
  const std::optional<YamlFile> file = FindYaml(model, options.config);
  Recipe recipe = file ? ReadRecipe(*file, flags_normalize) : Recipe();
  if (options.width > 0) ImposeSize(recipe, {options.width, options.height});
  // A file that does not normalise means levels up to 255; without a file they go up to 1.
  if (flags_normalize || recipe.source.empty()) ImposeNormalization(recipe.steps, options);
  recipe.bgr = options.bgr.value_or(recipe.bgr);
  return recipe;
}

std::string Describe(const Recipe& recipe) {
  std::vector<std::string> parts = {recipe.bgr ? "BGR" : "RGB"};
  for (const Step& step : recipe.steps) {
    if (const auto* normalize = std::get_if<Normalize>(&step.action)) {
      parts.push_back(fmt::format("mean {}, std {}", FormatChannels(normalize->mean),
                                  FormatChannels(normalize->deviation)));
    } else if (!step.description.empty()) {
      parts.push_back(step.description);
    }
  }
  if (std::ranges::none_of(recipe.steps, Normalizes)) parts.emplace_back("levels from 0 to 255");
  return Join(parts);
}

}  // namespace oarlock::cli
