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

// Of a UTF-8 file with one label a line.
std::vector<std::string> ReadLines(const std::string& path);
// The lines of the file `path`, which must name `classes` classes.
std::vector<std::string> AsLabels(std::vector<std::string> labels, const std::string& path,
                                  int64_t classes);
// Where the number of classes is not known beforehand.
std::vector<std::string> AsDictionary(std::vector<std::string> lines);

}  // namespace oarlock::cli
