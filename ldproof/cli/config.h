// The config file, with its `ignore = CODE[:GLOB]` lines.
#pragma once

#include <vector>

#include "findings/ignore.h"

namespace ldproof {

// From the named file or, with no name, the nearest .ldproof.conf at or above the working directory.
std::vector<IgnoreRule> read_ignore_rules(std::string path);

}  // namespace ldproof
