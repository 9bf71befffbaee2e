#include "tools/cli/print/console.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>

#include "model_parser/platform/terminal.h"

namespace oarlock::cli {
namespace {

std::string WithUnit(double amount, double step, std::span<const std::string_view> units) {
  size_t unit = 0;
  for (; amount >= step && unit + 1 < units.size(); ++unit) amount /= step;
  return fmt::format("{:.{}f}{}", amount, unit == 0 ? 0 : 2, units[unit]);
}

}  // namespace

Console Console::Standard() {
  platform::PrepareTerminal();
  return {.out = std::cout,
          .err = std::cerr,
          .color = platform::IsTerminal(stdout) && std::getenv("NO_COLOR") == nullptr,
          .progress = platform::IsTerminal(stderr)};
}

void Console::Line(std::string_view text, Style style) const {
  if (color && style != Style::kPlain) {
    out << "\x1b[" << static_cast<int>(style) << 'm' << EscapeText(text) << "\x1b[0m\n";
  } else {
    out << EscapeText(text) << '\n';
  }
}

void Console::Heading(std::string_view text) const {
  Line();
  Line(text, Style::kBold);
}

void Console::Note(std::string_view text) const {
  Progress("");
  err << EscapeText(text) << '\n';
}

void Console::Progress(std::string_view text) const {
  if (progress) err << "\r\x1b[K" << EscapeText(text) << std::flush;
}

Table::Table(const std::vector<std::string>& titles) {
  std::vector<std::string> cells;
  for (const std::string& title : titles) {
    to_right_.push_back(title.starts_with('>'));
    cells.push_back(title.substr(to_right_.back() ? 1 : 0));
  }
  if (!Join(cells, "").empty()) Add(std::move(cells), Style::kDim);
}

void Table::Add(std::vector<std::string> cells, Style style) {
  cells.resize(to_right_.size());
  for (std::string& cell : cells) cell = EscapeText(cell);
  rows_.push_back({std::move(cells), style});
}

void Table::Print(const Console& console) const {
  constexpr size_t kWidestColumn = 64;  // A longer cell shifts its own row and no other.
  std::vector<size_t> widths(to_right_.size());
  for (const Row& row : rows_) {
    for (size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(CountCharacters(row.cells[i]), kWidestColumn));
    }
  }
  for (const Row& row : rows_) {
    std::string line;
    for (size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string& cell = row.cells[i];
      const std::string padding(widths[i] - std::min(widths[i], CountCharacters(cell)), ' ');
      line += "  ";
      line += to_right_[i] ? padding + cell : cell + padding;
    }
    line.erase(line.find_last_not_of(' ') + 1);
    console.Line(line, row.style);
  }
}

std::string FormatBytes(int64_t bytes) {
  constexpr std::string_view kUnits[] = {" B", " KiB", " MiB", " GiB"};
  return WithUnit(static_cast<double>(bytes), 1024, kUnits);
}

std::string FormatCount(double count) {
  constexpr std::string_view kUnits[] = {"", " k", " M", " G", " T"};
  return WithUnit(count, 1000, kUnits);
}

std::string Counted(int64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::string Bar(double share, int width) {
  constexpr std::string_view kEighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const int64_t eighths = share > 0 ? std::llround(std::min(share, 1.0) * width * 8) : 0;
  std::string bar;
  for (int64_t i = 0; i < eighths / 8; ++i) bar += "█";
  return bar.append(kEighths[eighths % 8]);
}

}  // namespace oarlock::cli
