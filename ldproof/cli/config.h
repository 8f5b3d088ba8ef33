// .ldproof.conf: the findings to ignore, and the gates.
#pragma once

#include "base/text.h"
#include "findings/ignore.h"

namespace ldproof {

struct Config {
  std::vector<IgnoreRule> ignored;
  Strings requirements, forbidden;
  std::string baseline_path;
  bool is_strict = false;
};

// An empty path stands for the nearest .ldproof.conf, if there is one. Throws InputError.
Config read_config(std::string path);
// Each throws InputError unless the text is of its kind. `where` is the flag or the line.
void check_requirement(const std::string& text, const std::string& where);
void check_forbidden(const std::string& text, const std::string& where);

}  // namespace ldproof
