// Following a recipe.
#pragma once

#include <optional>

#include "lite/analysis/array.h"
#include "lite/pictures/ports.h"
#include "tools/cli/recipe/recipe.h"

namespace oarlock::cli {

struct Point {
  double x = 0;
  double y = 0;
};

// Where a picture lies in the input that was made of it.
struct Placement {
  Point ToInput(Point at) const { return {at.x * scale.x + offset.x, at.y * scale.y + offset.y}; }
  Point ToPicture(Point at) const {
    return {(at.x - offset.x) / scale.x, (at.y - offset.y) / scale.y};
  }

  Size picture;
  Size input;
  Point scale = {1, 1};
  Point offset;
  // As a detector is told them: after the last Resize.
  Size resized;
  Point resize_scale = {1, 1};
};

struct PreparedPicture {
  analysis::Array array;
  Placement placement;
};

using pictures::DeclaredShape;
using pictures::HasChannelsLast;
Size PictureSizeIn(const Shape& shape);  // Of rank 4.
// Whether the port is NCHW or NHWC with 1, 3 or 4 channels, as far as it is declared.
bool CanTakePicture(const Port& port);

// A recipe that leaves the size alone gives the one that the port declares. A uint8 port gets
// levels that are not normalised, and any other float32.
PreparedPicture Prepare(std::string_view file, const Recipe& recipe, const Port& port,
                        const Limits& limits);

// What PaddleDetection gives an input such as scale_factor; none for a port of another name.
std::optional<analysis::Array> DescribePlacement(const Port& port, const Placement& placement);
bool DescribesPlacement(const Port& port);

}  // namespace oarlock::cli
