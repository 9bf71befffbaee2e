// The outputs of PaddleDetection's models.
#include <algorithm>
#include <cmath>

#include "lite/ops/common/elements.h"
#include "tools/cli/results/findings.h"

namespace oarlock::cli {
namespace {

using analysis::ToDoubles;

struct Detection {
  Region region;
  size_t row = 0;  // In the output, and so among the masks.
};
using Detections = std::vector<Detection>;

// A row is a class, a score and two corners; then perhaps the place in reading order, in one or two
// numbers. A turned box has four corners instead.
bool IsRowOfBoxes(const Shape& shape) {
  return shape.rank() == 2 && ((shape[1] >= 6 && shape[1] <= 8) || shape[1] == 10);
}

Detections FromRows(const analysis::Array& array, double threshold) {
  const std::vector<double> values = ToDoubles(array);
  const auto width = static_cast<size_t>(array.shape[1]);
  const auto finite = [](double value) { return std::isfinite(value); };
  Detections found;
  for (size_t index = 0; index < values.size() / width; ++index) {
    const auto row = std::span(values).subspan(index * width, width);
    if (!std::ranges::all_of(row, finite) || row[0] < 0 || row[1] <= threshold) continue;
    Region region = {static_cast<int64_t>(std::min<double>(row[0], INT32_MAX)), row[1]};
    for (size_t i = 2; i < (width == 10 ? 10 : 6); i += 2)
      region.corners.push_back({row[i], row[i + 1]});
    found.push_back({std::move(region), index});
  }
  std::ranges::stable_sort(found, {}, [&](const Detection& detection) {
    const double* row = &values[detection.row * width];
    if (width == 7 || width == 8) return std::pair(row[6], width == 8 ? -row[7] : 0);
    return std::pair(-row[1], 0.0);
  });
  return found;
}

double Overlap(const Region& a, const Region& b) {
  const auto area = [](Point first, Point last) {
    return std::max(last.x - first.x, 0.0) * std::max(last.y - first.y, 0.0);
  };
  const double shared =
      area({std::max(a.corners[0].x, b.corners[0].x), std::max(a.corners[0].y, b.corners[0].y)},
           {std::min(a.corners[1].x, b.corners[1].x), std::min(a.corners[1].y, b.corners[1].y)});
  return shared / (area(a.corners[0], a.corners[1]) + area(b.corners[0], b.corners[1]) - shared);
}

// Drops each box that overlaps a better one of its class.
Detections Suppress(Detections candidates, const SuppressionRules& rules) {
  constexpr size_t kMostCandidates = 200;  // For each class, as in PaddleDetection.
  std::ranges::stable_sort(candidates, {}, [](const Detection& one) { return -one.region.score; });
  std::map<int64_t, size_t> seen;
  std::map<int64_t, std::vector<Region>> kept;
  Detections found;
  for (Detection& candidate : candidates) {
    const Region& region = candidate.region;
    std::vector<Region>& better = kept[region.class_index];
    const auto hides = [&](const Region& other) { return Overlap(region, other) > rules.overlap; };
    if (++seen[region.class_index] > kMostCandidates || std::ssize(better) == rules.most ||
        std::ranges::any_of(better, hides)) {
      continue;
    }
    better.push_back(region);
    found.push_back(std::move(candidate));
  }
  return found;
}

// [1, boxes, 4] and [1, classes, boxes], from a model that was exported without its suppression.
bool IsUnsuppressed(std::span<const analysis::Array> arrays) {
  if (arrays.size() != 2 || arrays[0].shape.rank() != 3 || arrays[1].shape.rank() != 3)
    return false;
  const int64_t boxes = arrays[0].shape[1];
  return arrays[0].shape == Shape{1, boxes, 4} &&
         arrays[1].shape == Shape{1, arrays[1].shape[1], boxes};
}

Detections FromUnsuppressed(std::span<const analysis::Array> arrays, double threshold) {
  const std::vector<double> corners = ToDoubles(arrays[0]);
  const std::vector<double> scores = ToDoubles(arrays[1]);
  const size_t boxes = corners.size() / 4;
  Detections found;
  for (size_t i = 0; i < scores.size(); ++i) {
    if (!(scores[i] > threshold)) continue;
    const double* box = &corners[i % boxes * 4];
    found.push_back(
        {{static_cast<int64_t>(i / boxes), scores[i], {{box[0], box[1]}, {box[2], box[3]}}}});
  }
  return found;
}

// The mean of the distances 0, 1, 2... under the softmax of their scores.
double ExpectedDistance(std::span<const double> scores) {
  const double top = std::ranges::max(scores);
  double sum = 0;
  double weighted = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    sum += std::exp(scores[i] - top);
    weighted += std::exp(scores[i] - top) * static_cast<double>(i);
  }
  return weighted / sum;
}

// PicoDet's heads: for each stride the cells' scores, and then for each stride how far the four
// edges lie from each cell's centre. The boxes are in the input's pixels.
Detections FromHeads(const Outputs& outputs, const Decoding& decoding) {
  const std::vector<double>& strides = decoding.suppression.strides;
  if (outputs.arrays.size() != 2 * strides.size()) FailOnOutputs(outputs, "boxes");
  Detections found;
  for (size_t level = 0; level < strides.size(); ++level) {
    const double stride = strides[level];
    const auto cells_along = [&](int64_t side) {
      return static_cast<int64_t>(std::ceil(static_cast<double>(side) / stride));
    };
    const int64_t columns = cells_along(outputs.placement.input.width);
    const int64_t cells = columns * cells_along(outputs.placement.input.height);
    const analysis::Array& head = outputs.arrays[level];
    const analysis::Array& edges = outputs.arrays[strides.size() + level];
    const auto fits = [&](const Shape& shape) {
      return shape.rank() == 3 && shape[0] == 1 && shape[1] == cells && shape[2] > 0;
    };
    if (!fits(head.shape) || !fits(edges.shape) || edges.shape[2] % 4 != 0) {
      FailOnOutputs(outputs, "boxes");
    }
    const std::vector<double> scores = ToDoubles(head);
    const std::vector<double> distances = ToDoubles(edges);
    const int64_t bins = edges.shape[2] / 4;
    for (int64_t i = 0; i < std::ssize(scores); ++i) {
      if (!(scores[i] > decoding.threshold)) continue;
      const int64_t cell = i / head.shape[2];
      const int64_t row = cell / columns;
      const auto edge = [&](int64_t index, int64_t side) {
        const double distance =
            ExpectedDistance(std::span(distances).subspan((cell * 4 + side) * bins, bins));
        return (static_cast<double>(index) + 0.5 + (side < 2 ? -distance : distance)) * stride;
      };
      found.push_back(
          {{i % head.shape[2],
            scores[i],
            {{edge(cell % columns, 0), edge(row, 1)}, {edge(cell % columns, 2), edge(row, 3)}}}});
    }
  }
  return found;
}

// The SSD models of before PaddleDetection 2 give fractions of the input, which can reach a little
// beyond it.
bool AreFractions(const Detections& found) {
  return std::ranges::all_of(found, [](const Detection& detection) {
    return std::ranges::all_of(detection.region.corners,
                               [](Point corner) { return corner.x < 2 && corner.y < 2; });
  });
}

void MoveIntoPicture(Detections& found, const Placement& placement, bool is_there) {
  const Size unit = !is_there && AreFractions(found) ? placement.input : Size{1, 1};
  for (Detection& detection : found) {
    for (Point& corner : detection.region.corners) {
      if (!is_there) {
        corner = placement.ToPicture({corner.x * static_cast<double>(unit.width),
                                      corner.y * static_cast<double>(unit.height)});
      }
      corner = ClampTo(placement.picture, corner);
    }
  }
  std::erase_if(found, [](const Detection& detection) {
    const std::vector<Point>& corners = detection.region.corners;
    return corners.size() == 2 && (corners[1].x <= corners[0].x || corners[1].y <= corners[0].y);
  });
}

// An instance's mask is of integers and covers the whole picture, at any resolution.
Raster<int32_t> PaintInstances(const Outputs& outputs, const Detections& found) {
  const auto masks = std::ranges::find_if(outputs.arrays, [&](const analysis::Array& array) {
    return array.shape.rank() == 3 && array.shape[0] == outputs.arrays[0].shape[0] &&
           !ops::IsReal(array.dtype) && !array.bytes.empty();
  });
  if (masks == outputs.arrays.end()) return {};
  const int64_t height = masks->shape[1];
  const int64_t width = masks->shape[2];
  const size_t bytes = masks->bytes.size() / static_cast<size_t>(masks->shape[0]);
  Raster<int32_t> painted(outputs.placement.picture, 1, outputs.limits);
  for (size_t index = found.size(); index-- > 0;) {
    const std::vector<double> mask =
        ToDoubles({masks->dtype, {height, width}, &masks->bytes[found[index].row * bytes]});
    for (int64_t y = 0; y < painted.size.height; ++y) {
      const double* row = &mask[y * height / painted.size.height * width];
      for (int64_t x = 0; x < painted.size.width; ++x) {
        if (row[x * width / painted.size.width] > 0)
          *painted.At(x, y) = static_cast<int32_t>(index + 1);
      }
    }
  }
  return painted;
}

}  // namespace

void FindBoxes(const Outputs& outputs, const Decoding& decoding, Findings& findings) {
  const analysis::Array& first = outputs.arrays[0];
  // How the older suppression ops say that there is no box.
  if (first.shape.rank() <= 2 && first.shape.size() <= 1) return;
  Detections found;
  if (IsRowOfBoxes(first.shape)) {
    found = FromRows(first, decoding.threshold);
    MoveIntoPicture(found, outputs.placement, outputs.knows_placement);
    findings.mask = PaintInstances(outputs, found);
  } else if (IsUnsuppressed(outputs.arrays)) {
    found = Suppress(FromUnsuppressed(outputs.arrays, decoding.threshold), decoding.suppression);
    MoveIntoPicture(found, outputs.placement, outputs.knows_placement);
  } else {
    found = Suppress(FromHeads(outputs, decoding), decoding.suppression);
    MoveIntoPicture(found, outputs.placement, /*is_there=*/false);
  }
  for (Detection& detection : found) findings.regions.push_back(std::move(detection.region));
}

}  // namespace oarlock::cli
