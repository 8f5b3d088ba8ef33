// Text that must stay text inside a document.
#pragma once

#include <string>
#include <string_view>

namespace ldproof {

std::string replace_each(std::string_view text, std::initializer_list<std::pair<char, const char*>> escapes);
// For XML or HTML, from what has been through printable().
std::string markup_text(std::string text);

}  // namespace ldproof
