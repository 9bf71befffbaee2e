// What a model's outputs mean to a person.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/cli/print/top_k.h"
#include "tools/cli/recipe/prepare.h"

namespace oarlock::cli {

struct ScoredText {
  std::string text;
  double score = 0;
};

struct Region {
  int64_t class_index = -1;  // Negative for a line of text or a table's cell.
  double score = 0;
  // In the picture's pixels. Two are the top left and bottom right of an upright box.
  std::vector<Point> corners;
};

// The task decides which members are filled.
struct Findings {
  std::vector<std::vector<ScoredClass>> classes;  // For each row.
  std::vector<double> features;
  std::vector<ScoredText> texts;  // For each row. A table's is its HTML.
  std::vector<Region> regions;
  // For each of the picture's pixels its class; or, with regions, 1 + its region's index or else 0.
  Raster<int32_t> mask;
  Picture picture;
};

struct Outputs {
  std::span<const analysis::Array> arrays;  // At least one.
  Placement placement;
  bool is_bgr = false;
  // Whether the model was told where the picture lies, and so gives boxes in the picture's pixels.
  bool knows_placement = false;
  Limits limits;
};

// Outputs that the task cannot be read from are an Error with the code kUnsupported.
Findings Decode(const Outputs& outputs, const Decoding& decoding);

// What can be drawn from outputs of these shapes; kUntold if nothing.
Task GuessDrawableTask(const Outputs& outputs);
// Whether `scores` has a row for each part of a line, and a class for each of `characters`, for the
// blank, and perhaps for the space.
bool FitsDictionary(const Shape& scores, size_t characters);

// The parts of Decode().
void FindBoxes(const Outputs& outputs, const Decoding& decoding, Findings& findings);
std::vector<Region> FindTextRegions(const Outputs& outputs, const Decoding& decoding);
[[noreturn]] void FailOnOutputs(const Outputs& outputs, std::string_view wanted);
Point ClampTo(Size size, Point point);

}  // namespace oarlock::cli
