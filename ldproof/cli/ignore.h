// Known findings: `--ignore CODE[:GLOB]`, and `ignore = CODE[:GLOB]` lines in the config file.
#pragma once

#include "report/report.h"

namespace ldproof {

// Throws InputError, naming `where`.
void validate_ignore_rule(const std::string& rule, const std::string& where);
// From the named file or, with no name, the nearest .ldproof.conf at or above the working directory.
Strings read_ignore_rules(std::string path);
// The glob is tried on the culprit's whole path and on its file name.
bool is_ignored(const Finding& finding, const Strings& rules);

}  // namespace ldproof
