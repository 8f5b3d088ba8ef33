#include "imports/python_source.h"

#include <span>
#include <utility>

namespace ldproof {
namespace {

bool is_python_name_part(char c) {
  return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c < 0;
}

struct PythonToken {
  std::string_view text;
  bool is_string = false;
  bool is_in_brackets = false;

  bool is(std::string_view word) const { return !is_string && text == word; }
};

// One logical line at a time.
class PythonLexer {
 public:
  explicit PythonLexer(std::string_view text) : text_(text) {}

  bool read_line(std::vector<PythonToken>& tokens, size_t& indent) {
    tokens.clear();
    size_t depth = 0, line_start = at_;
    while (at_ < text_.size()) {
      char c = text_[at_];
      if (c == '\n') {
        line_start = ++at_;
        if (!depth && !tokens.empty()) break;
      } else if (c == ' ' || c == '\t' || c == '\r' || c == '\f') {
        ++at_;
      } else if (c == '#') {
        at_ = std::min(text_.find('\n', at_), text_.size());
      } else if (c == '\\') {
        at_ = std::min(text_.find('\n', at_), text_.size() - 1) + 1;
      } else {
        if (tokens.empty()) indent = at_ - line_start;
        tokens.push_back(read_token());
        tokens.back().is_in_brackets = depth > 0;
        if (c == '(' || c == '[' || c == '{') ++depth;
        if ((c == ')' || c == ']' || c == '}') && depth) --depth;
      }
    }
    return !tokens.empty();
  }

 private:
  PythonToken read_token() {
    size_t start = at_;
    if (text_[at_] == '"' || text_[at_] == '\'') return read_string();
    while (at_ < text_.size() && is_python_name_part(text_[at_])) ++at_;
    if (at_ == start) ++at_;
    return {text_.substr(start, at_ - start)};
  }

  PythonToken read_string() {
    std::string_view quote = text_.substr(at_, 3);
    if (quote.size() < 3 || quote[1] != quote[0] || quote[2] != quote[0]) quote = quote.substr(0, 1);
    size_t start = at_ += quote.size();
    for (; at_ < text_.size(); at_ += text_[at_] == '\\' ? 2 : 1) {
      if (text_[at_] == '\n' && quote.size() == 1) return {text_.substr(start, at_ - start), true};
      if (text_[at_] == quote[0] && text_.substr(at_).starts_with(quote)) break;
    }
    PythonToken token{text_.substr(start, at_ - start), true};
    at_ = std::min(at_ + quote.size(), text_.size());
    return token;
  }

  std::string_view text_;
  size_t at_ = 0;
};

using PythonTokens = std::span<const PythonToken>;

bool mentions_any(PythonTokens tokens, std::string_view patterns) {
  return std::ranges::any_of(
      tokens, [&](const PythonToken& token) { return any_glob_matches(patterns, token.text); });
}

class ImportScanner {
 public:
  PythonSource scan(std::string_view text) {
    constexpr size_t kLongestLiteral = 4096;
    PythonLexer lexer(text);
    std::vector<PythonToken> tokens;
    for (size_t indent = 0; lexer.read_line(tokens, indent);) {
      read_line(tokens, indent);
      // A line that is only a string is documentation.
      for (const PythonToken& token : tokens)
        if (token.is_string && tokens.size() > 2 && token.text.size() <= kLongestLiteral)
          source_.literals.emplace_back(token.text);
    }
    close_blocks(0, false);
    return std::move(source_);
  }

 private:
  // A compound statement, with the clause of it that is open.
  struct Block {
    size_t indent = 0;
    Reliance outside = Reliance::kAtImport, inside = Reliance::kAtImport;
    size_t first_import = 0;
    std::optional<size_t> end_of_try;  // among the imports, once the first handler has come
    bool is_try = false, is_for_another_system = false;
    bool handler_swallows = false, swallows = false;
  };

  Reliance current() const { return blocks_.empty() ? Reliance::kAtImport : blocks_.back().inside; }

  void close_blocks(size_t indent, bool continues) {
    while (!blocks_.empty() &&
           (blocks_.back().indent > indent || (blocks_.back().indent == indent && !continues))) {
      const Block& block = blocks_.back();
      for (size_t i = block.first_import;
           (block.swallows || block.handler_swallows) && i < block.end_of_try.value_or(0); ++i)
        source_.imports[i].reliance = std::min(source_.imports[i].reliance, Reliance::kGuarded);
      blocks_.pop_back();
    }
  }

  void open_block(PythonTokens header, size_t indent) {
    Block block{indent, current(), current(), source_.imports.size()};
    auto weaken = [&](Reliance to) { block.inside = std::min(block.inside, to); };
    const PythonToken& keyword = header[0];
    block.is_try = keyword.is("try");
    if (keyword.is("def") || keyword.is("async")) weaken(Reliance::kOnDemand);
    if (keyword.is("with") && mentions_any(header, "suppress")) weaken(Reliance::kGuarded);
    if (keyword.is("if") || keyword.is("while") || keyword.is("for") || keyword.is("case"))
      weaken(Reliance::kConditional);
    if (keyword.is("if") && !mentions_any(header, "not ! or")) {
      block.is_for_another_system =
          mentions_any(header, "TYPE_CHECKING __main__ win32 Windows nt darwin Darwin emscripten");
      if (block.is_for_another_system) weaken(Reliance::kNone);
    }
    blocks_.push_back(block);
  }

  void continue_block(PythonTokens header) {
    Block& block = blocks_.back();
    block.inside = std::min(block.outside, block.is_try ? Reliance::kGuarded : Reliance::kConditional);
    block.swallows |= std::exchange(block.handler_swallows, false);
    if (header[0].is("except")) {
      if (!block.end_of_try) block.end_of_try = source_.imports.size();
      block.handler_swallows =
          header.size() == 1 ||
          mentions_any(header, "ImportError OSError *Exception RuntimeError ModuleNotFoundError");
    }
    if (header[0].is("elif")) block.is_for_another_system = false;
    // Where the other branch imports nothing, it is the exception: a build under way, or another system.
    bool is_the_usual_branch = header[0].is("else") && !block.is_try &&
                               (block.is_for_another_system || block.first_import == source_.imports.size());
    if (header[0].is("finally") || is_the_usual_branch) block.inside = block.outside;
  }

  void read_line(PythonTokens line, size_t indent) {
    auto starts_with_any = [&](std::initializer_list<std::string_view> keywords) {
      return !line[0].is_string && has(keywords, line[0].text);
    };
    bool continues = starts_with_any({"elif", "else", "except", "finally"});
    close_blocks(indent, continues);
    if (continues ||
        starts_with_any({"if", "try", "def", "async", "class", "with", "for", "while", "case"})) {
      auto colon = std::ranges::find_if(
          line, [](const PythonToken& token) { return token.is(":") && !token.is_in_brackets; });
      if (colon == line.end()) return;
      if (continues && !blocks_.empty()) continue_block({line.begin(), colon});
      if (!continues) open_block({line.begin(), colon}, indent);
      line = {colon + 1, line.end()};
    }
    while (!line.empty()) {
      auto end = std::ranges::find_if(line, [](const PythonToken& token) { return token.is(";"); });
      if (end != line.begin()) read_statement({line.begin(), end});
      line = {end == line.end() ? end : end + 1, line.end()};
    }
  }

  // The dotted names between commas, without their `as` parts.
  static Strings listed_names(PythonTokens tokens) {
    Strings names(1);
    bool is_alias = false;
    for (const PythonToken& token : tokens) {
      is_alias = token.is("as") || (is_alias && !token.is(","));
      if (token.is(",")) {
        names.emplace_back();
      } else if (!is_alias && !token.is("(") && !token.is(")")) {
        names.back() += token.text;
      }
    }
    std::erase(names, "");
    return names;
  }

  void read_statement(PythonTokens statement) {
    if (statement[0].is("raise") && !blocks_.empty()) blocks_.back().handler_swallows = false;
    if (statement[0].is("import"))
      for (std::string& module : listed_names(statement.subspan(1)))
        source_.imports.push_back({std::move(module), 0, {}, current()});
    if (!statement[0].is("from")) return;
    auto keyword =
        std::ranges::find_if(statement, [](const PythonToken& token) { return token.is("import"); });
    if (keyword == statement.end()) return;
    std::string module = join(listed_names({statement.begin() + 1, keyword}), "");
    size_t level = std::min(module.find_first_not_of('.'), module.size());
    source_.imports.push_back(
        {module.substr(level), level, listed_names({keyword + 1, statement.end()}), current()});
  }

  PythonSource source_;
  std::vector<Block> blocks_;
};

}  // namespace

PythonSource scan_python_source(std::string_view text) { return ImportScanner().scan(text); }

}  // namespace ldproof
