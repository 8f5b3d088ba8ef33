// What the real linker says is wrong. The model explains a failure, but never decides that there is one:
// garbage collection, linker-made symbols and LTO all change what counts as undefined.
#pragma once

#include <map>
#include <set>

#include "linker/link_command.h"
#include "linker/link_line.h"

namespace ldproof {

struct Complaints {
  Strings undefined;  // mangled, in the order reported
  std::set<std::string, std::less<>> duplicated;
  std::map<std::string, std::string> versions;  // at which some of the undefined ones are wanted
  std::string first_error, text;
};

// Links again into `folder`, with names left mangled.
Complaints hear_complaints(const LinkCommand& command, Linker linker, const std::string& folder);

}  // namespace ldproof
