#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lite/analysis/array.h"

namespace oarlock::cli {

struct ScoredClass {
  int64_t index;
  double score;
};

// Classes lie along the last axis whose length is not 1.
int64_t ClassCount(const Shape& scores);
// The best `k` classes of each row, the best first.
std::vector<std::vector<ScoredClass>> TopK(const analysis::Array& scores, int64_t k);

// A UTF-8 file with one label a line, which must name `classes` classes.
std::vector<std::string> ReadLabels(const std::string& path, int64_t classes);

}  // namespace oarlock::cli
