// Reads JSON one value at a time, without building a tree. `diff` reads gigabytes of reports, and a tree of
// them costs several times the comparison. What is skipped is still checked, so damage anywhere shows.
#pragma once

#include <string>
#include <string_view>

namespace ldproof {

class JsonCursor {
 public:
  // Both must outlive the cursor. Every method throws Malformed, naming the file and the line.
  JsonCursor(const std::string& text, const std::string& file)
      : begin_(text.c_str()), at_(begin_), end_(begin_ + text.size()), file_(file) {}

  // The first character of the next value. The text's own terminator stops every scan.
  char peek() {
    while (*at_ == ' ' || *at_ == '\n' || *at_ == '\r' || *at_ == '\t') ++at_;
    return *at_;
  }
  bool take(std::string_view word);
  // Valid until the next string is read.
  std::string_view string();
  std::string_view number();
  void skip();
  void finish();

  void items(auto&& visit) { sequence('[', ']', visit); }
  // `visit` gets each key, and must read or skip its value.
  void members(auto&& visit) {
    sequence('{', '}', [&] {
      std::string_view key = string();
      expect(':');
      visit(key);
    });
  }

  [[noreturn]] void reject(std::string_view cause) const;

 private:
  void expect(char wanted) {
    if (peek() != wanted) reject("the report is not valid JSON");
    ++at_;
  }
  void sequence(char open, char close, auto&& visit) {
    constexpr int kDeepest = 100;
    expect(open);
    if (++depth_ > kDeepest) reject("the report is nested too deeply");
    for (bool more = peek() != close; more; at_ += more) {
      visit();
      more = peek() == ',';
    }
    --depth_;
    expect(close);
  }
  void unescape();
  unsigned code_unit();

  const char *begin_, *at_, *end_;
  const std::string& file_;
  std::string unescaped_;
  int depth_ = 0;
};

}  // namespace ldproof
