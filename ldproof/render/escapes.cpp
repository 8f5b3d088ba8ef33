#include "render/escapes.h"

#include <algorithm>

namespace ldproof {

std::string replace_each(std::string_view text, std::initializer_list<std::pair<char, const char*>> escapes) {
  std::string out;
  for (char c : text) {
    const auto* escape = std::ranges::find(escapes, c, &std::pair<char, const char*>::first);
    if (escape == escapes.end()) {
      out += c;
    } else {
      out += escape->second;
    }
  }
  return out;
}

std::string markup_text(std::string text) {
  // printable() leaves no other character that XML forbids.
  for (std::string_view banned : {"\uFFFE", "\uFFFF"})
    for (size_t at = 0; (at = text.find(banned, at)) != text.npos;) text.replace(at, banned.size(), "?");
  return replace_each(text, {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}});
}

}  // namespace ldproof
