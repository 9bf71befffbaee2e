// Splitting, joining and matching text, and showing text that comes from a model.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace oarlock {

// Returns valid UTF-8 on one line that a terminal will not act on. Control characters, marks that
// reorder text and bytes that are not UTF-8 become \xNN. Escaping twice changes nothing more.
std::string EscapeText(std::string_view text);
// Escapes `text`, and ends it with "..." if it has more than `width` characters.
std::string Shorten(std::string_view text, size_t width);
// `text` is UTF-8.
size_t CountCharacters(std::string_view text);

std::string Join(std::span<const std::string> parts, std::string_view separator = ", ");
// Keeps empty parts, so there is always at least one.
std::vector<std::string> Split(std::string_view text, char separator);
// Leaves out empty parts. The words point into `text`.
std::vector<std::string_view> SplitWords(std::string_view text, char separator = ' ');
// The first of the words between the spaces of `text` for which `holds` is true, or else an empty
// text. It allocates nothing.
template <typename Predicate>
std::string_view FindWord(std::string_view text, Predicate holds) {
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    if (holds(word)) return word;
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return {};
}
// Whether `text` equals one of the patterns, in which * stands for any text.
bool MatchesAny(std::span<const std::string> patterns, std::string_view text);

}  // namespace oarlock
