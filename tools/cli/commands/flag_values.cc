#include "tools/cli/commands/flag_values.h"

#include <charconv>
#include <cmath>
#include <cstdlib>

#include "model_parser/base/fail.h"
#include "tools/cli/print/console.h"

namespace oarlock::cli {
namespace {

std::string_view Trim(std::string_view text, std::string_view characters) {
  const size_t first = text.find_first_not_of(characters);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(characters) - first + 1);
}

}  // namespace

int64_t ParseInt(std::string_view text, int64_t least, int64_t most) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    Fail(ErrorCode::kInvalidInput, "\"{}\" is not a whole number", text);
  }
  if (value < least) Fail(ErrorCode::kInvalidInput, "{} is less than {}", value, least);
  if (value > most) Fail(ErrorCode::kInvalidInput, "{} is more than {}", value, most);
  return value;
}

double ParseReal(std::string_view text) {
  const std::string terminated(text);
  char* end = nullptr;
  const double value = std::strtod(terminated.c_str(), &end);
  if (text.empty() || *end != '\0' || !std::isfinite(value)) {
    Fail(ErrorCode::kInvalidInput, "\"{}\" is not a number", text);
  }
  return value;
}

std::vector<std::string> ParseList(std::string_view text) {
  std::vector<std::string> items = Split(Trim(text, " []()"), ',');
  for (std::string& item : items) item = std::string(Trim(item, " "));
  if (items.back().empty()) items.pop_back();
  return items;
}

Setter Into(bool& target) {
  return [&target](const std::string& text) {
    target = text == "true" || text == "1";
    if (!target && text != "false" && text != "0") {
      Fail(ErrorCode::kInvalidInput, "\"{}\" is neither true nor false", text);
    }
  };
}

Setter Into(std::string& target) {
  return [&target](const std::string& text) { target = text; };
}

Setter Into(int& target, int least, int most) {
  return [&target, least, most](const std::string& text) {
    target = static_cast<int>(ParseInt(text, least, most));
  };
}

Setter Into(std::vector<std::string>& target) {
  return [&target](const std::string& text) { target.push_back(text); };
}

Setter IntoList(std::vector<std::string>& target) {
  return [&target](const std::string& text) {
    for (std::string& item : Split(text, ',')) target.push_back(std::move(item));
  };
}

}  // namespace oarlock::cli
