#include "linker/source_text.h"

namespace ldproof {
namespace {

bool is_identifier_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

// Takes the next token off the text; empty at its end.
std::string_view next_token(std::string_view& text) {
  auto skip_past = [&](std::string_view end) {
    text.remove_prefix(std::min(text.find(end, 2), text.size() - end.size()) + end.size());
  };
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\\"), text.size()));
    if (!text.starts_with("//") && !text.starts_with("/*")) break;
    skip_past(text[1] == '/' ? "\n" : "*/");
  }
  if (text.empty()) return {};
  size_t end = 1;
  if (is_identifier_character(text[0])) {
    while (end < text.size() &&
           (is_identifier_character(text[end]) || (text[end] == '\'' && is_digit(text[0]))))
      ++end;
  } else if (text[0] == '"' || text[0] == '\'') {
    while (end < text.size() && text[end] != text[0]) end += text[end] == '\\' ? 2 : 1;
    ++end;
  }
  std::string_view token = text.substr(0, end);
  text.remove_prefix(token.size());
  return token;
}

// Where the function's name stands on its line. clang records no column, so the name must be alone there.
std::optional<size_t> find_definition(std::string_view source, const EntityDefinition& function) {
  size_t start = 0;
  for (int line = 1; line < function.place.line; ++line)
    if ((start = source.find('\n', start)) == source.npos || ++start == source.size()) return std::nullopt;
  std::string_view row = source.substr(start, source.find('\n', start) - start), name = function.name;
  name = name.starts_with("operator")
             ? "operator"
             : name.substr(name.starts_with('~'), name.find('<') - name.starts_with('~'));
  std::vector<size_t> places;
  for (std::string_view token; !(token = next_token(row)).empty();)
    if (size_t at = token.data() - source.data();
        token == name && static_cast<int>(at - start) + 1 >= function.column)
      places.push_back(at);
  if (places.empty() || (!function.column && places.size() > 1)) return std::nullopt;
  return places[0];
}

}  // namespace

std::optional<Strings> function_body(std::string_view source, const EntityDefinition& function) {
  std::optional<size_t> start = find_definition(source, function);
  if (!start) return std::nullopt;
  source.remove_prefix(*start);
  Strings body;
  std::vector<std::string_view> parameters;
  int brackets = 0, braces = 0;
  for (std::string_view token, previous; !(token = next_token(source)).empty(); previous = token) {
    if (body.empty()) {
      if (token == ";") return std::nullopt;
      if (brackets == 1 && contains(",)=[", token) && is_identifier_character(previous[0]))
        parameters.push_back(previous);
      brackets += (token == "(") - (token == ")");
      if (token != "{" || brackets) continue;
    }
    size_t position = std::find(parameters.begin(), parameters.end(), token) - parameters.begin();
    body.push_back(position < parameters.size() ? "@" + std::to_string(position) : std::string(token));
    braces += (token == "{") - (token == "}");
    if (!braces) return body;
  }
  return std::nullopt;
}

}  // namespace ldproof
