#include "tools/cli/results/findings.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "lite/analysis/type_names.h"
#include "lite/ops/common/elements.h"
#include "model_parser/base/text.h"

namespace oarlock::cli {
namespace {

ScoredClass Best(std::span<const double> scores) {
  const auto best = std::ranges::max_element(scores);
  return {best - scores.begin(), *best};
}

std::vector<std::vector<ScoredClass>> ClassesAbove(const analysis::Array& scores,
                                                   const Decoding& decoding) {
  std::vector<std::vector<ScoredClass>> rows = TopK(scores, ClassCount(scores.shape));
  for (std::vector<ScoredClass>& row : rows) {
    std::erase_if(row, [&](const ScoredClass& scored) {
      const auto own = decoding.class_thresholds.find(scored.index);
      return !(scored.score >
               (own != decoding.class_thresholds.end() ? own->second : decoding.threshold));
    });
  }
  return rows;
}

std::vector<double> UnitVector(const analysis::Array& array) {
  std::vector<double> values = analysis::ToDoubles(array);
  const double length =
      std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  for (double& value : values) value /= length;
  return values;
}

// Connectionist temporal classification: class 0 is the blank, which parts repeated characters.
std::vector<ScoredText> ReadTexts(const Outputs& outputs, std::span<const std::string> dictionary) {
  const Shape& shape = outputs.arrays[0].shape;
  if (shape.rank() != 3) FailOnOutputs(outputs, "a recogniser's scores");
  if (!FitsDictionary(shape, dictionary.size())) {
    Fail(ErrorCode::kUnsupported,
         "the dictionary has {} characters, but the output has {} classes; give the model's own "
         "dictionary with --labels",
         dictionary.size(), shape[2]);
  }
  const std::vector<double> scores = analysis::ToDoubles(outputs.arrays[0]);
  std::vector<ScoredText> lines;
  for (int64_t row = 0; row < shape[0] && shape[1] > 0; ++row) {
    ScoredText& line = lines.emplace_back();
    int64_t previous = 0;
    int count = 0;
    for (int64_t step = 0; step < shape[1]; ++step) {
      const auto [index, score] =
          Best(std::span(scores).subspan((row * shape[1] + step) * shape[2], shape[2]));
      if (std::exchange(previous, index) == index || index == 0) continue;
      line.text += index <= std::ssize(dictionary) ? dictionary[index - 1] : " ";
      line.score += (score - line.score) / ++count;
    }
  }
  return lines;
}

Region CellAt(std::span<const double> fractions, const Placement& placement, bool spans_padding) {
  const Size whole = spans_padding ? placement.input : placement.picture;
  // The input is scaled as a whole to cover the picture.
  const double scale =
      std::max(static_cast<double>(placement.picture.width) / static_cast<double>(whole.width),
               static_cast<double>(placement.picture.height) / static_cast<double>(whole.height));
  Region cell;
  for (size_t i = 0; i < fractions.size(); i += 2) {
    cell.corners.push_back(
        ClampTo(placement.picture, {fractions[i] * static_cast<double>(whole.width) * scale,
                                    fractions[i + 1] * static_cast<double>(whole.height) * scale}));
  }
  return cell;
}

// The model writes HTML token by token, between a class for the start and one for the end.
void ReadTable(const Outputs& outputs, const Decoding& decoding, Findings& findings) {
  const int64_t classes = std::ssize(decoding.labels) + 2;
  const analysis::Array* tokens = nullptr;
  const analysis::Array* boxes = nullptr;
  for (const analysis::Array& array : outputs.arrays) {
    if (array.shape.rank() != 3 || array.shape[0] != 1) continue;
    if (array.shape[2] == classes) {
      tokens = &array;
    } else if (array.shape[2] == 4 || array.shape[2] == 8) {
      boxes = &array;
    }
  }
  if (tokens == nullptr || (boxes != nullptr && boxes->shape[1] != tokens->shape[1])) {
    FailOnOutputs(outputs, fmt::format("a table's scores for {} tokens", classes));
  }
  const std::vector<double> scores = analysis::ToDoubles(*tokens);
  const auto fractions = boxes != nullptr ? analysis::ToDoubles(*boxes) : std::vector<double>();
  ScoredText table = {"<table>"};
  int count = 0;
  for (int64_t step = 0; step < tokens->shape[1]; ++step) {
    const auto [index, score] = Best(std::span(scores).subspan(step * classes, classes));
    if (index == classes - 1 && step > 0) break;
    if (index == 0 || index == classes - 1) continue;
    const std::string& token = decoding.labels[index - 1];
    table.text += token;
    table.score += (score - table.score) / ++count;
    if (boxes == nullptr || !token.starts_with("<td")) continue;
    const int64_t width = boxes->shape[2];
    findings.regions.push_back(CellAt(std::span(fractions).subspan(step * width, width),
                                      outputs.placement, decoding.cells_span_padding));
    findings.regions.back().score = score;
  }
  table.text += "</table>";
  findings.texts = {std::move(table)};
}

// [1, H, W] or [1, C, H, W], and not empty.
bool IsMap(const analysis::Array& array) {
  const int rank = array.shape.rank();
  return (rank == 3 || rank == 4) && array.shape[0] == 1 && !array.bytes.empty();
}

Size SizeOfMap(const Shape& shape) { return {shape[shape.rank() - 1], shape[shape.rank() - 2]}; }

// A map holds classes, a score for each class, or the score of class 1 alone.
std::vector<int32_t> ClassesOfMap(const analysis::Array& map, double threshold) {
  const std::vector<double> values = analysis::ToDoubles(map);
  const Size size = SizeOfMap(map.shape);
  const auto area = static_cast<size_t>(size.width * size.height);
  std::vector<int32_t> classes(area);
  for (size_t i = 0; i < area; ++i) {
    if (values.size() > area) {
      for (size_t c = 1; c < values.size() / area; ++c) {
        if (values[c * area + i] > values[classes[i] * area + i])
          classes[i] = static_cast<int32_t>(c);
      }
    } else if (ops::IsReal(map.dtype)) {
      classes[i] = values[i] > threshold ? 1 : 0;
    } else {
      classes[i] = static_cast<int32_t>(std::clamp<double>(values[i], 0, INT32_MAX));
    }
  }
  return classes;
}

Raster<int32_t> ReadMask(const Outputs& outputs, double threshold) {
  const analysis::Array& map = outputs.arrays[0];
  if (!IsMap(map)) FailOnOutputs(outputs, "a map of classes");
  const std::vector<int32_t> classes = ClassesOfMap(map, threshold);
  const Size size = SizeOfMap(map.shape);
  const Placement& placement = outputs.placement;
  const auto nearest = [](double at, int64_t input_side, int64_t map_side) {
    const double cell = at / static_cast<double>(input_side) * static_cast<double>(map_side);
    return std::clamp<int64_t>(static_cast<int64_t>(cell), 0, map_side - 1);
  };
  Raster<int32_t> mask(placement.picture, 1, outputs.limits);
  for (int64_t y = 0; y < mask.size.height; ++y) {
    for (int64_t x = 0; x < mask.size.width; ++x) {
      const Point at =
          placement.ToInput({static_cast<double>(x) + 0.5, static_cast<double>(y) + 0.5});
      *mask.At(x, y) = classes[nearest(at.y, placement.input.height, size.height) * size.width +
                               nearest(at.x, placement.input.width, size.width)];
    }
  }
  return mask;
}

// Three channels with values from 0 to 1.
Picture ReadPicture(const Outputs& outputs) {
  const analysis::Array& map = outputs.arrays[0];
  if (!IsMap(map) || map.shape.rank() != 4 || map.shape[1] != 3)
    FailOnOutputs(outputs, "a picture");
  const std::vector<double> values = analysis::ToDoubles(map);
  Picture picture(SizeOfMap(map.shape), 3, outputs.limits);
  const size_t area = values.size() / 3;
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t channel = outputs.is_bgr ? 2 - i / area : i / area;
    const double level = values[i] > 0 ? std::min(values[i], 1.0) * 255 : 0;
    picture.values[i % area * 3 + channel] = static_cast<uint8_t>(std::lround(level));
  }
  return picture;
}

}  // namespace

Findings Decode(const Outputs& outputs, const Decoding& decoding) {
  Findings findings;
  switch (decoding.task) {
    case Task::kUntold:
      break;
    case Task::kUnknown:
      Fail(ErrorCode::kUnsupported, "Oarlock does not know how to read the outputs: {}",
           decoding.refusal);
    case Task::kClasses:
      findings.classes = TopK(outputs.arrays[0], decoding.top_k);
      break;
    case Task::kLabelsAbove:
      findings.classes = ClassesAbove(outputs.arrays[0], decoding);
      break;
    case Task::kFeatures:
      findings.features = UnitVector(outputs.arrays[0]);
      break;
    case Task::kText:
      findings.texts = ReadTexts(outputs, decoding.labels);
      break;
    case Task::kTextRegions:
      findings.regions = FindTextRegions(outputs, decoding);
      break;
    case Task::kBoxes:
      FindBoxes(outputs, decoding, findings);
      break;
    case Task::kMask:
      findings.mask = ReadMask(outputs, decoding.threshold);
      break;
    case Task::kTable:
      ReadTable(outputs, decoding, findings);
      break;
    case Task::kPicture:
      findings.picture = ReadPicture(outputs);
      break;
  }
  return findings;
}

Task GuessDrawableTask(const Outputs& outputs) {
  const analysis::Array& first = outputs.arrays[0];
  const Shape& shape = first.shape;
  // A classifier of six classes gives one such row too, but no whole number in front.
  const bool has_box_rows = shape.rank() == 2 && shape[1] == 6 &&
                            (shape[0] != 1 || std::fmod(analysis::ToDoubles(first)[0], 1) == 0);
  if (outputs.knows_placement || has_box_rows) return Task::kBoxes;
  if (!IsMap(first) || (shape.rank() == 3 && ops::IsReal(first.dtype))) return Task::kUntold;
  if (SizeOfMap(shape) == Size{1, 1}) return Task::kUntold;
  return shape.rank() == 4 && shape[1] == 3 ? Task::kPicture : Task::kMask;
}

bool FitsDictionary(const Shape& scores, size_t characters) {
  const int64_t more = scores.rank() == 3 ? scores[2] - static_cast<int64_t>(characters) : 0;
  return more == 1 || more == 2;
}

void FailOnOutputs(const Outputs& outputs, std::string_view wanted) {
  std::vector<std::string> types;
  for (const analysis::Array& array : outputs.arrays) {
    types.push_back(analysis::TypeOf(array.dtype, array.shape));
  }
  Fail(ErrorCode::kUnsupported, "the outputs ({}) are not {} in a form that Oarlock knows",
       Shorten(Join(types), 200), wanted);
}

// NaN becomes 0.
Point ClampTo(Size size, Point point) {
  const auto clamp = [](double at, int64_t side) {
    return at > 0 ? std::min(at, static_cast<double>(side)) : 0;
  };
  return {clamp(point.x, size.width), clamp(point.y, size.height)};
}

}  // namespace oarlock::cli
