#include "tools/cli/print/findings_report.h"

#include <algorithm>
#include <cmath>

namespace oarlock::cli {
namespace {

using Labels = std::span<const std::string>;

std::string LabelOf(int64_t index, Labels labels) {
  return index < std::ssize(labels) ? labels[index] : "";
}

Json ClassToJson(int64_t index, std::string_view measure, double value, Labels labels) {
  Json entry = Json::Object({{"class", index}, {std::string(measure), value}});
  if (index < std::ssize(labels)) entry.Set("label", labels[index]);
  return entry;
}

void PrintScored(std::span<const ScoredClass> classes, const char* measure, Labels labels,
                 const Console& console) {
  Table table({">class", measure, labels.empty() ? "" : "label"});
  for (const auto& [index, score] : classes) {
    table.Add({std::to_string(index), fmt::format("{:.4f}", score), LabelOf(index, labels)});
  }
  table.Print(console);
}

// The classes of a mask with their shares of its pixels, the largest first.
std::vector<ScoredClass> SharesOf(const Raster<int32_t>& mask) {
  std::map<int32_t, double> counts;
  for (const int32_t value : mask.values) ++counts[value];
  std::vector<ScoredClass> shares;
  for (const auto& [index, count] : counts) {
    shares.push_back({index, count / static_cast<double>(mask.values.size())});
  }
  std::ranges::stable_sort(shares, std::greater(), &ScoredClass::score);
  return shares;
}

void PrintRegions(std::span<const Region> regions, std::string_view thing, Labels labels,
                  const Console& console) {
  console.Heading(fmt::format("Found {}", Counted(std::ssize(regions), thing)));
  if (regions.empty()) return;
  const bool has_classes = regions[0].class_index >= 0;
  Table table({has_classes ? ">class" : "", ">score", has_classes && !labels.empty() ? "label" : "",
               "corners (x,y)"});
  for (const auto& [index, score, corners] : regions) {
    std::vector<std::string> points;
    for (const auto& [x, y] : corners) points.push_back(fmt::format("{:.0f},{:.0f}", x, y));
    table.Add({has_classes ? std::to_string(index) : "", fmt::format("{:.4f}", score),
               has_classes ? LabelOf(index, labels) : "", Join(points, " ")});
  }
  table.Print(console);
}

Json RegionsToJson(std::span<const Region> regions, Labels labels) {
  Json list = Json::Array();
  for (const auto& [index, score, corners] : regions) {
    Json entry =
        index >= 0 ? ClassToJson(index, "score", score, labels) : Json::Object({{"score", score}});
    Json points = Json::Array();
    for (const auto& [x, y] : corners) {
      points.Add(Json::Array(std::vector{std::round(x * 100) / 100, std::round(y * 100) / 100}));
    }
    entry.Set("corners", std::move(points));
    list.Add(std::move(entry));
  }
  return list;
}

void PrintTexts(std::span<const ScoredText> texts, std::string_view title, const Console& console) {
  for (const auto& [text, score] : texts) {
    console.Heading(fmt::format("{}, with a score of {:.4f}", title, score));
    console.Line("  " + text);
  }
}

}  // namespace

void PrintFindings(const Findings& findings, const Decoding& decoding, const Console& console) {
  const Labels labels = decoding.labels;
  const auto& rows = findings.classes;
  for (size_t row = 0; row < rows.size(); ++row) {
    console.Heading(rows.size() == 1 ? "Best classes" : fmt::format("Best classes of row {}", row));
    PrintScored(rows[row], ">score", labels, console);
  }
  switch (decoding.task) {
    case Task::kFeatures:
      console.Heading(fmt::format("A vector of {} features, which --json gives at a length of 1",
                                  findings.features.size()));
      break;
    case Task::kText:
      PrintTexts(findings.texts, "Text", console);
      break;
    case Task::kTextRegions:
      PrintRegions(findings.regions, "text region", {}, console);
      break;
    case Task::kBoxes:
      PrintRegions(findings.regions, "object", labels, console);
      break;
    case Task::kMask:
      console.Heading("Classes by their share of the picture");
      PrintScored(SharesOf(findings.mask), ">share", labels, console);
      break;
    case Task::kTable:
      PrintTexts(findings.texts, "Table", console);
      if (!findings.regions.empty()) PrintRegions(findings.regions, "cell", {}, console);
      break;
    case Task::kPicture:
      console.Heading(fmt::format("A picture of {}, for --output_picture", findings.picture.size));
      break;
    default:
      break;
  }
}

void AddFindings(const Findings& findings, const Decoding& decoding, Json& json) {
  const Labels labels = decoding.labels;
  const auto scored = [&](std::span<const ScoredClass> classes, std::string_view measure) {
    Json list = Json::Array();
    for (const auto& [index, score] : classes) list.Add(ClassToJson(index, measure, score, labels));
    return list;
  };
  Json rows = Json::Array();
  switch (decoding.task) {
    case Task::kClasses:
    case Task::kLabelsAbove:
      for (const std::vector<ScoredClass>& row : findings.classes) rows.Add(scored(row, "score"));
      json.Set("top_k", std::move(rows));
      break;
    case Task::kFeatures:
      json.Set("features", Json::Array(findings.features));
      break;
    case Task::kText:
      for (const auto& [text, score] : findings.texts) {
        rows.Add(Json::Object({{"text", text}, {"score", score}}));
      }
      json.Set("texts", std::move(rows));
      break;
    case Task::kTable:
      json.Set("table", Json::Object({{"html", findings.texts[0].text},
                                      {"score", findings.texts[0].score}}));
      [[fallthrough]];
    case Task::kTextRegions:
    case Task::kBoxes:
      json.Set("boxes", RegionsToJson(findings.regions, labels));
      break;
    case Task::kMask:
      json.Set("mask", scored(SharesOf(findings.mask), "share"));
      break;
    default:
      break;
  }
}

}  // namespace oarlock::cli
