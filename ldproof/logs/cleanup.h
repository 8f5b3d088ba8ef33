// Undoes what terminals, launchers, issue trackers and people do to a line.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ldproof {

struct CleanLine {
  // No colour, markup, escapes or prefixes, and every kind of quote as '. An escaped newline becomes a real
  // one.
  std::string text;
  std::optional<uint32_t> rank;
  size_t width = 0;  // as the terminal showed it
};

CleanLine clean_line(std::string_view raw);

// Whether `right` carries on a word that was cut at the end of `left`. `wrap_width` is the width at which the
// line before `left` was cut, or 0.
bool continues_word(const CleanLine& left, const CleanLine& right, size_t wrap_width);

inline bool is_symbol_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '$';
}

}  // namespace ldproof
