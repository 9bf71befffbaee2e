// Where a command writes, and how it lays out text.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model_parser/base/text.h"

namespace oarlock::cli {

// The values are ANSI's.
enum class Style { kPlain = 0, kBold = 1, kDim = 2, kRed = 31, kGreen = 32, kCyan = 36 };

// Results go to `out` and all else to `err`. Every line is escaped, since names come from files.
struct Console {
  std::ostream& out;
  std::ostream& err;
  bool color = false;     // On `out`.
  bool progress = false;  // On `err`.

  // The process's own streams, with colour and progress only on terminals.
  static Console Standard();

  void Line(std::string_view text = "", Style style = Style::kPlain) const;
  template <typename... Args>
  void Print(fmt::string_view format, const Args&... args) const {
    Line(fmt::vformat(format, fmt::make_format_args(args...)));
  }
  // A bold line after an empty one.
  void Heading(std::string_view text) const;
  void Note(std::string_view text) const;
  // Replaces the last such line. An empty text erases it.
  void Progress(std::string_view text) const;
};

class Table {
 public:
  // A title that starts with ">" marks a column that is aligned to the right. Titles that are all
  // empty are not printed.
  explicit Table(const std::vector<std::string>& titles);
  void Add(std::vector<std::string> cells, Style style = Style::kPlain);
  void Print(const Console& console) const;

 private:
  struct Row {
    std::vector<std::string> cells;
    Style style;
  };
  std::vector<bool> to_right_;
  std::vector<Row> rows_;
};

std::string FormatBytes(int64_t bytes);                      // "2.31 MiB"
std::string FormatCount(double count);                       // "4.56 G"
std::string Counted(int64_t count, std::string_view thing);  // "1 op", "2 ops"
std::string Bar(double share, int width);

}  // namespace oarlock::cli
