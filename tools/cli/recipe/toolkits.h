// A reader for each toolkit's YAML, and what they share.
#pragma once

#include <span>

#include "tools/cli/recipe/steps.h"
#include "tools/cli/recipe/yaml.h"

namespace oarlock::cli {

// A file that is being read.
struct Draft {
  // PaddleX reads the other toolkits' files, but has defaults of its own. Its files name the model.
  bool IsForPaddleX() const { return !model_name.empty(); }
  void Add(Step step) { recipe.steps.push_back(std::move(step)); }

  const Setting& root;
  std::string model_name;
  Recipe recipe;
};

// PaddleOCR and PaddleClas: "PreProcess" and "PostProcess".
void ReadTransformOps(Draft& draft);
// PaddleDetection: "Preprocess" and "arch".
void ReadDetection(Draft& draft);
// PaddleSeg: "Deploy".
void ReadSegmentation(Draft& draft);

struct StepReader {
  std::string_view name;
  void (*read)(const Setting& step, Draft& draft);
};
// `name` is refused unless it has a reader.
void ReadStep(std::span<const StepReader> readers, const std::string& name, const Setting& step,
              Draft& draft);

// One number, or a list of two.
Size WidthFirst(const Setting& sides);
Size HeightFirst(const Setting& sides);
// By OpenCV's number or any toolkit's name for it; linear for a null.
Filter FilterOf(const Setting& name, bool of_pillow = false);
// From the members "mean" and "std".
Step NormalizationOf(const Setting& step, double scale, const Normalize& otherwise);

Decoding UnknownDecoding(std::string_view name);

inline Normalize ImageNet() { return {{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}}; }

}  // namespace oarlock::cli
