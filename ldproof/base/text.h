// Strings here are bytes. Nothing assumes UTF-8 until printable() sends them to a person.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ldproof {

using Strings = std::vector<std::string>;

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

template <class Range, class T>
bool has(const Range& range, const T& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

// Returns whether the value was new.
template <class T, class U>
bool add_unique(std::vector<T>& items, U&& value) {
  if (has(items, value)) return false;
  items.emplace_back(std::forward<U>(value));
  return true;
}

// Splits at any of the separators and keeps empty pieces.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
// The same without empty pieces.
std::vector<std::string_view> words(std::string_view text, std::string_view separators = " \t\r\n");
// Like find(), and quicker in a long text.
size_t find_bytes(std::string_view text, std::string_view part, size_t from);
std::string_view trim(std::string_view text);
std::string join(const Strings& pieces, std::string_view separator);
std::string lower_case(std::string_view text);
std::string hex(std::string_view bytes);
std::optional<uint64_t> parse_number(std::string_view digits, int base = 10);
bool glob_matches(std::string_view pattern, std::string_view text);
// Whether any of the space-separated patterns matches.
bool any_glob_matches(std::string_view patterns, std::string_view text);

// Orders digit runs as numbers, so that 3.4.9 comes before 3.4.30 and 2.1 equals 2.1.0.
int compare_versions(std::string_view a, std::string_view b);
// The first numbers of a version: two of "2.28.9+cuda13" are "2.28".
std::string version_prefix(std::string_view version, size_t count);

// "1 library", "1,024 libraries".
std::string counted(size_t count, std::string_view singular, std::string_view plural = {});
// "a, b and 5 more".
std::string some_of(const Strings& items, size_t limit = 3);

// The length of the valid UTF-8 character that starts the text, or 0.
size_t utf8_length(std::string_view text);
void append_utf8(std::string& out, uint32_t code_point);
// Writes control characters, direction overrides and invalid bytes as \xNN.
std::string printable(std::string_view text);
// One word of a line for any POSIX shell. Control characters are spelled out, so the line stays one line.
std::string shell_quote(std::string_view word);
std::string shell_line(const Strings& argv);

// UTF-8 without a byte order mark, from UTF-8 or UTF-16 of either order.
std::string decode_text(std::string_view bytes);
// The same for what people edit or paste: each line ends in "\n", and a no-break space is a space.
std::string decode_lines(std::string_view bytes);

}  // namespace ldproof
