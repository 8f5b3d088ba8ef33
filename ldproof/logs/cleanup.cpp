#include "logs/cleanup.h"

#include "base/path.h"
#include "base/text.h"
#include "elf/demangle.h"

namespace ldproof {
namespace {

constexpr std::string_view kDigits = "0123456789";

// A colour may have lost its escape character, or had it spelled out.
size_t colour_length(std::string_view text) {
  size_t start = 0;
  for (std::string_view escape : {"\033", "\\x1b", "\\033", "^[", "␛", "\uFFFD"})
    if (text.starts_with(escape)) start = escape.size();
  if (!text.substr(start).starts_with('[')) return 0;
  size_t end = text.find_first_not_of("0123456789;?", start + 1);
  if (end == text.npos) return 0;
  return (start ? std::isalpha(static_cast<unsigned char>(text[end])) : end > 1 && text[end] == 'm') ? end + 1
                                                                                                     : 0;
}

std::string decode_url(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    auto byte =
        text[at] == '%' && at + 2 < text.size() ? parse_number(text.substr(at + 1, 2), 16) : std::nullopt;
    plain += byte ? static_cast<char>(*byte) : text[at];
    if (byte) at += 2;
  }
  return plain;
}

// JSON's \uXXXX and HTML's entities and tags. They may stand for a quote, so this comes before the rest.
std::string decode_escapes(std::string_view text) {
  static constexpr std::pair<std::string_view, std::string_view> kEntities[] = {
      {"&gt;", ">"},   {"&lt;", "<"},    {"&amp;", "&"}, {"&quot;", "'"}, {"&apos;", "'"},
      {"&nbsp;", " "}, {"&grave;", "'"}, {"<br>", "\n"}, {"<br/>", "\n"}, {"<br />", "\n"},
      {"</span>", ""}, {"<pre>", ""},    {"</pre>", ""}, {"<code>", ""},  {"</code>", ""}};
  auto unit_at = [&](size_t at) {
    bool is_escape = text.size() >= at + 6 && text.substr(at, 2) == "\\u";
    return is_escape ? parse_number(text.substr(at + 2, 4), 16).value_or(0) : 0;
  };
  std::string plain;
  for (size_t at = 0; (at = text.find_first_of("\\&<")) != text.npos;) {
    plain += text.substr(0, at);
    text.remove_prefix(at);
    uint64_t code = unit_at(0), length = code ? 6 : 1;
    if (code >> 10 == 0x36 && unit_at(6) >> 10 == 0x37) {
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit_at(6) & 0x3ff));
      length = 12;
    }
    if (size_t end = text.substr(0, 10).find(';'); text.starts_with("&#") && end != text.npos) {
      bool is_hex = text[2] == 'x';
      code = parse_number(text.substr(2 + is_hex, end - 2 - is_hex), is_hex ? 16 : 10).value_or(0) % 0x110000;
      if (code) length = end + 1;
    }
    const auto* entity =
        std::ranges::find_if(kEntities, [&](const auto& row) { return text.starts_with(row.first); });
    if (code) {
      // An escape within an escaped string has a backslash more.
      while (text[0] == '\\' && plain.ends_with('\\')) plain.pop_back();
      append_utf8(plain, static_cast<uint32_t>(code));
    } else if (entity != std::end(kEntities)) {
      plain += entity->second;
      length = entity->first.size();
    } else if (text.starts_with("<span") && contains(text.substr(0, 200), ">")) {
      length = text.find('>') + 1;
    } else {
      plain += text[0];
    }
    text.remove_prefix(length);
  }
  return plain.append(text);
}

// Takes one piece of decoration off the front of the text, and writes what it stood for.
bool take_decoration(std::string_view& text, std::string& out) {
  static constexpr std::pair<std::string_view, std::string_view> kStandIns[] = {
      {"`", "'"}, {"\"", "'"},  {"‘", "'"},       {"’", "'"}, {"“", "'"},
      {"”", "'"}, {"« ", "'"},  {"«\u00a0", "'"}, {"«", "'"}, {"\u00a0»", "'"},
      {"»", "'"}, {"：", ": "}, {"\u00a0", " "},  {"│", " "}, {"┃", " "}};
  if (size_t length = colour_length(text)) return text.remove_prefix(length), true;
  for (auto [from, to] : kStandIns)
    if (text.starts_with(from)) return out += to, text.remove_prefix(from.size()), true;
  if (size_t end = text.find_first_not_of('\\'); end && end != text.npos) {
    char escaped = text[end];
    // In "C:\temp\numpy" a backslash escapes nothing.
    if (std::string_view word = std::string_view(out).substr(out.find_last_of("'\n") + 1);
        glob_matches("[A-Z]:", word.substr(0, 2)) && (word.size() == 2 || word[2] == '/'))
      return out += '/', text.remove_prefix(end), true;
    if (escaped == 'n' || escaped == 'r' || escaped == 't')
      return out += escaped == 't' ? '\t' : '\n', text.remove_prefix(end + 1), true;
    return text.remove_prefix(end), true;
  }
  // [text](address) keeps its text.
  if (size_t close = text.starts_with("](") ? text.find(')') : text.npos,
      open = close == text.npos ? close : out.rfind('[');
      open != out.npos)
    return out.erase(open, 1), text.remove_prefix(close + 1), true;
  return false;
}

std::string strip_decoration(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    bool is_plain = is_symbol_character(text[0]) || text[0] == ' ' || text[0] == '/' || text[0] == '.';
    if (!is_plain && take_decoration(text, out)) continue;
    // Two stars are Markdown's bold, unless they are C++'s pointer or three make a redaction.
    size_t stars = text.find_first_not_of('*');
    if (stars == text.npos) stars = text.size();
    bool is_pointer = stars < text.size() && contains(",)>", text.substr(stars, 1)) && !out.ends_with(".so");
    if (stars != 2 || is_pointer) out += text.substr(0, std::max<size_t>(stars, 1));
    text.remove_prefix(std::max<size_t>(stars, 1));
  }
  return out;
}

std::optional<uint32_t> number_in(std::string_view digits) {
  auto number = parse_number(trim(digits));
  return number && *number <= UINT32_MAX ? std::optional<uint32_t>(*number) : std::nullopt;
}

// The length of a prefix that a launcher, a container runtime, a logger or a test runner put on the line.
size_t prefix_length(std::string_view text, std::optional<uint32_t>& rank) {
  std::string_view word = text.substr(0, text.find_first_of(" \t\n"));
  // The marks of GitHub Actions and Azure Pipelines.
  if (text.starts_with("##[") && contains(word, "]")) return text.find(']') + 1;
  if (any_glob_matches("::error* ::warning*", word) && contains(text.substr(2), "::"))
    return text.find("::", 2) + 2;
  if (size_t close = text.find(']');
      text.starts_with('[') && close < 80 && !text.starts_with("[Errno") && !text.starts_with("[WinError")) {
    std::string_view inside = text.substr(1, close - 1), rest = text.substr(close + 1);
    bool is_mpi = rest.starts_with("<std");
    if (is_mpi) rank = number_in(inside.substr(inside.find(',') + 1));
    if (inside.starts_with("rank")) rank = number_in(inside.substr(4));
    return close + 1 + (is_mpi ? rest.find(':') + 1 : rest.starts_with(':'));
  }
  if (size_t close = text.find(')');
      text.starts_with('(') && close < 80 && contains(text.substr(0, close), "pid="))
    return close + 1;
  if (word.ends_with(':') && number_in(word.substr(0, word.size() - 1)))
    return rank = number_in(word.substr(0, word.size() - 1)), word.size();
  if (word.size() == text.size()) return 0;
  if (std::string_view rest = trim(text.substr(word.size())); rest.starts_with("| "))
    return rest.data() + 1 - text.data();
  bool is_time = word.size() > 1 && (is_digit(word[0]) || word[0] == '#') &&
                 word.find_first_not_of("0123456789-:.,+/#TZ") == word.npos && !word.ends_with(':');
  constexpr std::string_view kMarks[] = {"E", ">", "|", "ERROR", "WARNING", "INFO", "DEBUG", "CRITICAL"};
  if (is_time || has(kMarks, word)) return word.size();
  // "Oct 12 09:15:02 host unit[812]: "
  size_t unit = text.substr(0, 100).find("]: ");
  return word.size() == 3 && unit != text.npos && text.find_first_of(kDigits) <= 5 ? unit + 2 : 0;
}

std::string_view last_word(std::string_view text) { return text.substr(text.find_last_of(" \t\n") + 1); }

bool continues_symbol(const CleanLine& left, std::string_view right, size_t wrap_width) {
  std::string_view head = last_word(left.text);
  size_t length = std::find_if_not(right.begin(), right.end(), is_symbol_character) - right.begin();
  std::string_view tail = right.substr(0, length), rest = right.substr(length);
  if (!(rest.empty() || rest.starts_with(", version") || rest.starts_with('\'')) ||
      !std::all_of(head.begin(), head.end(), is_symbol_character))
    return false;
  if (left.width == wrap_width) return true;
  auto is_whole = [](const std::string& name) { return demangle(name) != name; };
  std::string joined = std::string(head) + std::string(tail);
  constexpr size_t kUsualWidths[] = {79, 80, 100, 120, 132}, kLongestWord = 20;
  bool is_at_the_edge = has(kUsualWidths, left.width) && contains(left.text, "symbol: " + std::string(head));
  // A word such as "done" would also pass for a list of parameter types.
  if (!is_mangled(joined) || (is_whole(std::string(head)) && tail == lower_case(tail))) return is_at_the_edge;
  return is_whole(joined) || tail.size() > kLongestWord;
}

bool continues_path(const CleanLine& left, const CleanLine& right, size_t wrap_width) {
  std::string_view head = last_word(left.text),
                   tail = std::string_view(right.text).substr(0, right.text.find_first_of(" \t\n"));
  bool is_in_quotes = head.size() > 1 && head.starts_with('\'') && !contains(head.substr(1), "'");
  if (is_in_quotes && contains(tail, "'")) return true;
  if (contains(":,)'", head.substr(head.size() - 1)) || tail.starts_with("./") || contains(tail, "Error"))
    return false;
  if (LibraryName(head).is_library)
    return tail.size() > 1 && (tail[0] == '.' ? is_digit(tail[1]) : is_digit(tail[0]) && head.back() != 'o');
  bool starts_path =
      head.starts_with('/') || head.starts_with("./") || head.starts_with("lib") || is_in_quotes;
  bool ends_path = contains(std::string(head) + std::string(tail), ".so") &&
                   (tail.ends_with(':') || tail.ends_with(')') || tail == right.text);
  if (left.width == wrap_width) return ends_path || tail == right.text;
  // A line that merely ends in a path is followed by a message of its own.
  bool is_in_message = contains(left.text, "rror") || contains(left.text, "arning") ||
                       (tail.ends_with(')') && !contains(tail, "(")) || contains(left.text, "required by") ||
                       left.width == right.width;
  return starts_path && (ends_path || (tail == right.text && left.width == right.width)) &&
         (is_in_message || !(tail.starts_with('/') || tail.starts_with("lib")));
}

}  // namespace

CleanLine clean_line(std::string_view raw) {
  std::string plain =
      strip_decoration(decode_escapes(contains(raw, "%20") ? decode_url(raw) : std::string(raw)));
  CleanLine line{.width = plain.find_last_not_of(' ') + 1};
  std::string_view text = trim(plain);
  while (size_t length = text.empty() ? 0 : prefix_length(text, line.rank)) text = trim(text.substr(length));
  line.text = text;
  return line;
}

bool continues_word(const CleanLine& left, const CleanLine& right, size_t wrap_width) {
  constexpr size_t kNarrowest = 40;
  if (left.text.empty() || right.text.empty() || left.width < kNarrowest) return false;
  // Terminals cut at a fixed width. Mail and browsers also break after a hyphen.
  if (left.width < right.width && !left.text.ends_with('-')) return false;
  return continues_symbol(left, right.text, wrap_width) || continues_path(left, right, wrap_width);
}

}  // namespace ldproof
