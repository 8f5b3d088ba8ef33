// Known findings: `--ignore CODE[:GLOB]`, and such lines of the config file.
#pragma once

#include "findings/code.h"

namespace ldproof {

struct IgnoreRule {
  Code code;
  std::optional<std::string> glob;  // tried on the culprit's whole path and on its file name

  bool matches(Code found, const std::string& culprit) const;
};

// Throws InputError, naming `where`.
IgnoreRule parse_ignore_rule(const std::string& text, const std::string& where);

}  // namespace ldproof
