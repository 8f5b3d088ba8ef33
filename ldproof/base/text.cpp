#include "base/text.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <array>
#include <bit>
#include <charconv>
#include <cstring>

namespace ldproof {
namespace {

// C1 controls and the marks that reorder or break a line on screen.
bool is_invisible_control(std::string_view character) {
  auto at = [&](size_t i) { return static_cast<unsigned char>(character[i]); };
  if (character.size() == 1) return at(0) < 0x20 || at(0) == 0x7f;
  if (character.size() == 2) return at(0) == 0xc2 && at(1) < 0xa0;
  if (at(0) != 0xe2) return false;
  return (at(1) == 0x80 && at(2) >= 0xa8 && at(2) <= 0xae) ||
         (at(1) == 0x81 && at(2) >= 0xa6 && at(2) <= 0xa9);
}

// Removes and returns the next run of digits or of letters.
std::string_view take_version_part(std::string_view& text) {
  auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
  while (!text.empty() && !is_digit(text[0]) && !is_letter(text[0])) text.remove_prefix(1);
  size_t length = 0;
  while (length < text.size() && (is_digit(text[0]) ? is_digit(text[length]) : is_letter(text[length])))
    ++length;
  std::string_view part = text.substr(0, length);
  text.remove_prefix(length);
  while (part.starts_with('0')) part.remove_prefix(1);
  return part;
}

std::string decode_utf16(std::string_view bytes, bool big_endian) {
  auto unit = [&](size_t at) -> uint32_t {
    return static_cast<unsigned char>(bytes[at + !big_endian]) << 8 |
           static_cast<unsigned char>(bytes[at + big_endian]);
  };
  std::string out;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if (code >> 10 == 0x36 && at + 3 < bytes.size() && unit(at + 2) >> 10 == 0x37) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10) + (unit(at) & 0x3ff);
    }
    append_utf8(out, code >> 11 == 0x1b ? 0xfffd : code);
  }
  return out;
}

// printf is the one way to spell any byte that bash, dash and zsh share.
std::string quote_through_printf(std::string_view word) {
  // A command substitution drops closing newlines. The third character of IFS is one.
  std::string newlines;
  for (; word.ends_with('\n'); word.remove_suffix(1)) newlines += R"("${IFS#??}")";
  std::string format;
  while (!word.empty()) {
    std::string_view character = word.substr(0, std::max<size_t>(utf8_length(word), 1));
    word.remove_prefix(character.size());
    bool is_special = contains("'\"\\%!`", character) || (character == "-" && format.empty());
    if (!is_special && printable(character) == character) {
      format += character;
      continue;
    }
    for (unsigned char byte : character) format += fmt::format("\\{:03o}", byte);
  }
  return "\"$(printf '" + format + "')\"" + newlines;
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (true) {
    size_t end = separators.size() == 1 ? text.find(separators[0]) : text.find_first_of(separators);
    pieces.push_back(text.substr(0, end));
    if (end == text.npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::vector<std::string_view> words(std::string_view text, std::string_view separators) {
  auto pieces = split(text, separators);
  std::erase(pieces, std::string_view());
  return pieces;
}

// Tests the first and last byte of `part` at 64 places at once, which is several times quicker than memmem.
size_t find_bytes(std::string_view text, std::string_view part, size_t from) {
  using Block = char __attribute__((vector_size(16)));
  constexpr size_t kStep = 4 * sizeof(Block);
  auto block_at = [&](size_t at) {
    Block block;
    std::memcpy(&block, text.data() + at, sizeof block);
    return block;
  };
  for (; part.size() >= 2 && from < text.size() && text.size() - from >= kStep + part.size(); from += kStep) {
    auto ends_match = [&](size_t at) {
      return (block_at(at) == part.front()) & (block_at(at + part.size() - 1) == part.back());
    };
    auto hits = std::bit_cast<std::array<uint64_t, 2>>(ends_match(from) | ends_match(from + sizeof(Block)) |
                                                       ends_match(from + 2 * sizeof(Block)) |
                                                       ends_match(from + 3 * sizeof(Block)));
    if (!(hits[0] | hits[1])) continue;
    for (size_t at = from; at < from + kStep; at += sizeof(Block)) {
      hits = std::bit_cast<std::array<uint64_t, 2>>(ends_match(at));
      if (!(hits[0] | hits[1])) continue;
      if (size_t hit = text.substr(at, sizeof(Block) + part.size() - 1).find(part); hit != text.npos)
        return at + hit;
    }
  }
  return text.find(part, from);
}

std::string_view trim(std::string_view text) {
  size_t first = text.find_first_not_of(" \t\r\n");
  if (first == text.npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::string join(const Strings& pieces, std::string_view separator) {
  std::string out;
  for (size_t i = 0; i < pieces.size(); ++i) out.append(i ? separator : "").append(pieces[i]);
  return out;
}

std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& c : out)
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  return out;
}

std::string hex(std::string_view bytes) {
  std::string out;
  for (unsigned char byte : bytes) {
    out += "0123456789abcdef"[byte >> 4];
    out += "0123456789abcdef"[byte & 15];
  }
  return out;
}

std::optional<uint64_t> parse_number(std::string_view digits, int base) {
  uint64_t value = 0;
  auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return value;
}

bool glob_matches(std::string_view pattern, std::string_view text) {
  // Most texts differ within the pattern's literal start, and fnmatch needs copies.
  for (size_t at = 0; at < pattern.size() && pattern[at] != '*' && pattern[at] != '?' && pattern[at] != '[' &&
                      pattern[at] != '\\';
       ++at)
    if (at == text.size() || text[at] != pattern[at]) return false;
  return fnmatch(std::string(pattern).c_str(), std::string(text).c_str(), 0) == 0;
}

bool any_glob_matches(std::string_view patterns, std::string_view text) {
  while (!patterns.empty()) {
    size_t end = std::min(patterns.find(' '), patterns.size());
    if (glob_matches(patterns.substr(0, end), text)) return true;
    patterns.remove_prefix(std::min(end + 1, patterns.size()));
  }
  return false;
}

int compare_versions(std::string_view a, std::string_view b) {
  while (!a.empty() || !b.empty()) {
    std::string_view x = take_version_part(a), y = take_version_part(b);
    bool x_number = x.empty() || is_digit(x[0]), y_number = y.empty() || is_digit(y[0]);
    // Letters mark a pre-release, such as 3.0a0, except for "post".
    if (x_number != y_number)
      return (x_number ? y != "post" || !x.empty() : x == "post" && y.empty()) ? 1 : -1;
    if (x_number && x.size() != y.size()) return x.size() < y.size() ? -1 : 1;
    if (x != y) return x < y ? -1 : 1;
  }
  return 0;
}

std::string version_prefix(std::string_view version, size_t count) {
  auto parts = split(version.substr(0, version.find_first_not_of("0123456789.")), ".");
  parts.resize(std::min(parts.size(), count));
  return join({parts.begin(), parts.end()}, ".");
}

std::string counted(size_t count, std::string_view singular, std::string_view plural) {
  std::string out = std::to_string(count);
  for (size_t at = out.size(); at > 3; at -= 3) out.insert(at - 3, ",");
  out += ' ';
  if (count != 1 && !plural.empty()) return out.append(plural);
  return out.append(singular).append(count == 1 ? "" : "s");
}

std::string some_of(const Strings& items, size_t limit) {
  if (items.size() <= 1) return join(items, "");
  size_t listed = std::min(items.size() - 1, limit);
  std::string rest =
      listed == items.size() - 1 ? items.back() : fmt::format("{} more", items.size() - listed);
  return join({items.begin(), items.begin() + listed}, ", ") + " and " + rest;
}

size_t utf8_length(std::string_view text) {
  if (text.empty()) return 0;
  auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  uint32_t code = lead & (0x7f >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3f);
  }
  bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  return overlong || code > 0x10ffff || code >> 11 == 0x1b ? 0 : length;
}

void append_utf8(std::string& out, uint32_t code_point) {
  int tail = code_point < 0x80 ? 0 : code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  out += static_cast<char>(tail ? (0xff80 >> tail & 0xff) | code_point >> 6 * tail : code_point);
  while (tail--) out += static_cast<char>(0x80 | (code_point >> 6 * tail & 0x3f));
}

std::string printable(std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](char c) { return c >= 0x20 && c < 0x7f; }))
    return std::string(text);
  std::string out;
  while (!text.empty()) {
    size_t length = utf8_length(text);
    std::string_view character = text.substr(0, std::max<size_t>(length, 1));
    if (length && !is_invisible_control(character)) {
      out += character;
    } else {
      for (unsigned char byte : character) out += fmt::format("\\x{:02x}", byte);
    }
    text.remove_prefix(character.size());
  }
  return out;
}

std::string shell_quote(std::string_view word) {
  constexpr std::string_view kSafe =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
  if (!word.empty() && word.find_first_not_of(kSafe) == word.npos) return std::string(word);
  if (printable(word) != word) return quote_through_printf(word);
  std::string out = "'";
  for (char c : word) out += c == '\'' ? R"('\'')" : std::string(1, c);
  return out + "'";
}

std::string shell_line(const Strings& argv) {
  Strings quoted;
  for (const auto& word : argv) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

std::string decode_text(std::string_view bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) return std::string(bytes.substr(3));
  if (bytes.starts_with("\xff\xfe")) return decode_utf16(bytes.substr(2), false);
  if (bytes.starts_with("\xfe\xff")) return decode_utf16(bytes.substr(2), true);
  // With no mark, UTF-16 shows itself by the zero half of each ASCII character.
  if (bytes.size() >= 4 && !bytes[0] != !bytes[1] && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3])
    return decode_utf16(bytes, !bytes[0]);
  return std::string(bytes);
}

std::string decode_lines(std::string_view bytes) {
  std::string text = decode_text(bytes), plain;
  plain.reserve(text.size());
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\xc2' && text[at + 1] == '\xa0') {
      plain += ' ';
      ++at;
    } else if (text[at] != '\r') {
      plain += text[at];
    } else if (text[at + 1] != '\n') {
      plain += '\n';
    }
  }
  return plain;
}

}  // namespace ldproof
