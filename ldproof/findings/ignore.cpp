#include "findings/ignore.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"

namespace ldproof {

bool IgnoreRule::matches(Code found, const std::string& culprit) const {
  return found == code && (!glob || glob_matches(*glob, culprit) || glob_matches(*glob, base_name(culprit)));
}

IgnoreRule parse_ignore_rule(const std::string& text, const std::string& where) {
  size_t colon = text.find(':');
  std::string name = text.substr(0, colon);
  std::optional<Code> code = code_named(name);
  if (!code)
    throw InputError(
        fmt::format("{}: there is no finding code `{}`; `ldproof explain --codes` lists them", where, name));
  if (colon == text.npos) return {*code};
  return {*code, text.substr(colon + 1)};
}

}  // namespace ldproof
