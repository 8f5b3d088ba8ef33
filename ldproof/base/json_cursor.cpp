#include "base/json_cursor.h"

#include <fmt/core.h>

#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace ldproof {
namespace {

// The first quote, backslash or control character, looked for in eight bytes at a time.
const char* end_of_plain_text(const char* at, const char* end) {
  constexpr uint64_t kOnes = 0x0101010101010101, kHighBits = kOnes << 7;
  auto has_below = [](uint64_t word, uint64_t limit) { return (word - kOnes * limit) & ~word & kHighBits; };
  for (uint64_t word = 0; end - at >= 8; at += 8) {
    std::memcpy(&word, at, 8);
    if (has_below(word ^ kOnes * '"', 1) | has_below(word ^ kOnes * '\\', 1) | has_below(word, ' ')) break;
  }
  while (*at != '"' && *at != '\\' && static_cast<unsigned char>(*at) >= ' ') ++at;
  return at;
}

}  // namespace

void JsonCursor::reject(std::string_view cause) const {
  // What is left of a word such as `null` at the very end is a cut too.
  std::string_view rest(at_, end_ - at_);
  for (std::string_view word : {"null", "true", "false"})
    if (word.starts_with(rest)) throw Malformed(file_, "the report is cut short");
  throw Malformed(file_, fmt::format("{} at line {}", cause, 1 + std::count(begin_, at_, '\n')));
}

bool JsonCursor::take(std::string_view word) {
  if (peek() != word[0] || !std::string_view(at_, end_ - at_).starts_with(word)) return false;
  at_ += word.size();
  return true;
}

std::string_view JsonCursor::string() {
  expect('"');
  const char* start = at_;
  at_ = end_of_plain_text(at_, end_);
  if (*at_ == '"') return {start, static_cast<size_t>(at_++ - start)};
  unescaped_.assign(start, at_);
  while (*at_ == '\\') {
    unescape();
    start = at_;
    at_ = end_of_plain_text(at_, end_);
    unescaped_.append(start, at_);
  }
  if (*at_ != '"') reject("the report is not valid JSON");
  ++at_;
  return unescaped_;
}

unsigned JsonCursor::code_unit() {
  if (end_ - at_ < 4) at_ = end_;
  auto unit = at_ == end_ ? std::nullopt : parse_number({at_, 4}, 16);
  if (!unit) reject("the report is not valid JSON");
  at_ += 4;
  return *unit;
}

void JsonCursor::unescape() {
  constexpr std::string_view kLetters = "\"\\/bfnrt", kMeanings = "\"\\/\b\f\n\r\t";
  size_t simple = kLetters.find(*++at_);
  if (simple == kLetters.npos && *at_ != 'u') reject("the report is not valid JSON");
  ++at_;
  if (simple != kLetters.npos) return unescaped_.push_back(kMeanings[simple]);
  unsigned unit = code_unit();
  // Python writes a byte that is not UTF-8 as a lone surrogate.
  if (unit >= 0xdc80 && unit <= 0xdcff) return unescaped_.push_back(static_cast<char>(unit & 0xff));
  if ((unit & 0xfc00) == 0xd800 && at_[0] == '\\' && at_[1] == 'u') {
    at_ += 2;
    if (unsigned low = code_unit(); (low & 0xfc00) == 0xdc00)
      unit = 0x10000 + ((unit & 0x3ff) << 10) + (low & 0x3ff);
  }
  if (unit >= 0xd800 && unit <= 0xdfff) reject("the report holds half a UTF-16 character");
  append_utf8(unescaped_, unit);
}

std::string_view JsonCursor::number() {
  auto digits = [&] {
    if (!is_digit(*at_)) reject("the report is not valid JSON");
    while (is_digit(*at_)) ++at_;
  };
  bool is_negative = peek() == '-';
  const char* start = at_;
  at_ += is_negative;
  digits();
  if (*at_ == '.') ++at_, digits();
  if (*at_ == 'e' || *at_ == 'E') at_ += at_[1] == '+' || at_[1] == '-' ? 2 : 1, digits();
  return {start, static_cast<size_t>(at_ - start)};
}

void JsonCursor::skip() {
  switch (peek()) {
    case '"': string(); return;
    case '[': return items([&] { skip(); });
    case '{': return members([&](std::string_view) { skip(); });
    default:
      if (!take("null") && !take("true") && !take("false")) number();
  }
}

void JsonCursor::finish() {
  peek();
  if (at_ != end_) reject("more text follows the report");
}

}  // namespace ldproof
