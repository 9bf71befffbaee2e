#include "tools/cli/print/top_k.h"

#include <algorithm>
#include <cmath>

#include "tools/cli/io/files.h"
#include "tools/cli/print/console.h"

namespace oarlock::cli {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

bool IsBlank(std::string_view line) { return line.find_first_not_of(" \t") == std::string::npos; }

// PaddleClas numbers its lines, as in "281 tabby cat".
void RemoveNumbers(std::vector<std::string>& labels) {
  for (size_t i = 0; i < labels.size(); ++i) {
    if (!labels[i].starts_with(fmt::format("{} ", i))) return;
  }
  for (std::string& label : labels) label.erase(0, label.find(' ') + 1);
}

}  // namespace

int64_t ClassCount(const Shape& scores) {
  int axis = scores.rank() - 1;
  while (axis >= 0 && scores[axis] == 1) --axis;
  // The first of several axes is the batch.
  return axis > 0 || scores.rank() == 1 ? scores[std::max(axis, 0)] : 1;
}

std::vector<std::vector<ScoredClass>> TopK(const analysis::Array& scores, int64_t k) {
  const std::vector<double> values = analysis::ToDoubles(scores);
  const int64_t classes = ClassCount(scores.shape);
  const auto better = [](const ScoredClass& a, const ScoredClass& b) {
    return a.score > b.score || (std::isnan(b.score) && !std::isnan(a.score));
  };
  std::vector<std::vector<ScoredClass>> rows;
  for (int64_t start = 0; start < std::ssize(values); start += classes) {
    std::vector<ScoredClass> row;
    for (int64_t i = 0; i < classes; ++i) row.push_back({i, values[start + i]});
    std::ranges::stable_sort(row, better);
    rows.emplace_back(row.begin(), row.begin() + std::min(k, classes));
  }
  return rows;
}

std::vector<std::string> ReadLines(const std::string& path) {
  std::string text = ReadFile(path);
  if (text.find('\0') != std::string::npos) {
    Fail(ErrorCode::kInvalidInput, "{} is not UTF-8 text; if it is UTF-16, save it again", path);
  }
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  std::vector<std::string> labels = Split(text, text.find('\n') != std::string::npos ? '\n' : '\r');
  for (std::string& label : labels) {
    std::erase(label, '\r');
    if (!IsBlank(label)) label.erase(label.find_last_not_of(" \t") + 1);
  }
  if (labels.back().empty()) labels.pop_back();
  return labels;
}

std::vector<std::string> AsDictionary(std::vector<std::string> lines) {
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  RemoveNumbers(lines);
  return lines;
}

std::vector<std::string> AsLabels(std::vector<std::string> labels, const std::string& path,
                                  int64_t classes) {
  // A blank line can be a label, as the space is in OCR, so only those too many are dropped.
  while (std::ssize(labels) > classes && IsBlank(labels.back())) labels.pop_back();
  if (std::ssize(labels) > classes) std::erase_if(labels, IsBlank);
  if (std::ssize(labels) != classes) {
    Fail(ErrorCode::kInvalidInput, "{} has {}, one a line, but the output has {} classes", path,
         Counted(std::ssize(labels), "label"), classes);
  }
  RemoveNumbers(labels);
  return labels;
}

}  // namespace oarlock::cli
