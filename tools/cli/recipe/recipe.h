// How a picture becomes a model's input, and what the model's outputs mean.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "oarlock/model_file.h"
#include "tools/cli/io/picture_options.h"
#include "tools/cli/pictures/resample.h"

namespace oarlock::cli {

struct Target {
  Size size;
  double scale = 0;  // As in Resampling.
};

struct Resize {
  std::function<Target(Size)> target;
  Filter filter = Filter::kLinear;
  bool whole_levels = true;  // Until the picture is normalised.
};

struct CropCentre {
  Size size;
};

// At the right and the bottom.
struct Pad {
  std::function<Size(Size)> target;
  std::vector<double> values = {0};
};

// CenterNet's: puts the picture in the middle of a black one. Without a size it keeps its scale.
struct Centre {
  std::optional<Size> size;
  int64_t mask = 0;  // Without a size, each side becomes (side | mask) + 1.
};

// (level / 255 - mean) / deviation, with one value for all channels or one for each.
struct Normalize {
  std::vector<double> mean = {0};
  std::vector<double> deviation = {1};
};

struct Step {
  std::variant<Resize, CropCentre, Pad, Centre, Normalize> action;
  std::string description;  // Empty for Normalize, whose numbers flags may change.
};

enum class Task {
  kUntold,  // No file says what the outputs mean.
  kUnknown,
  kClasses,
  kLabelsAbove,  // Every class whose score passes its threshold.
  kFeatures,
  kText,
  kTextRegions,
  kBoxes,
  kMask,
  kTable,
  kPicture,
};

// PaddleOCR's DBPostProcess.
struct RegionRules {
  double pixel_threshold = 0.3;
  double growth = 2;  // A region grows by this times its area over its perimeter.
  int64_t most = 1000;
  bool dilate = false;
  bool score_by_pixels = false;  // Not by their rectangle.
  bool curved = false;
};

// For a detector that was exported without its last steps.
struct SuppressionRules {
  std::vector<double> strides = {8, 16, 32, 64};
  double overlap = 0.5;
  int64_t most = 100;
};

struct Decoding {
  Task task = Task::kUntold;
  std::string refusal;              // With kUnknown, what in the file is not understood.
  std::vector<std::string> labels;  // Or the dictionary.
  int64_t top_k = 5;
  double threshold = 0.5;
  std::map<int64_t, double> class_thresholds;
  RegionRules regions;
  SuppressionRules suppression;
  bool cells_span_padding = false;  // A table's boxes are fractions of the input, not the picture.
};

struct Recipe {
  std::string source;  // The file's name; empty if there is none.
  bool bgr = false;
  std::vector<Step> steps;
  Decoding decoding;
};

// Reads a file of PaddleX, PaddleOCR, PaddleClas, PaddleDetection or PaddleSeg. A step or a setting
// of one that is not understood is an Error with the code kUnsupported. Errors leave the path out.
// None if the file has no section that is known to hold steps.
std::optional<Recipe> ParseRecipe(std::string_view yaml);

// The recipe of the model's file, if any, with `options` laid over it.
Recipe RecipeFor(const ModelFile& model, const PictureOptions& options);

// Puts one resize in the place of every step that moves pixels.
void ImposeSize(Recipe& recipe, Size size);

// "BGR, resize to 640x640, mean 0.5, std 0.5"
std::string Describe(const Recipe& recipe);

}  // namespace oarlock::cli
