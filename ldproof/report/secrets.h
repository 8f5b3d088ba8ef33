// A report is meant for public bug trackers. No list of shapes catches every secret, so of a command line or
// a log's line only what is known to be harmless is kept.
#pragma once

#include "report/report.h"

namespace ldproof {

// Whether a report may hold this variable at all.
bool is_reported_variable(std::string_view name);
// Keeps the program, its script or module, the names of flags, and harmless values. `program` is the file
// that runs, if that is known.
Strings mask_command_line(const Strings& argv, std::string_view program = "");
// Keeps prose, paths and small numbers, and the names in `known`, which the line was understood to be about.
std::string mask_log_line(std::string_view line, const Strings& known = {});
// Masks command lines, variables and mount sources, and the same values wherever a finding quotes them.
void mask_secrets(Report& report);

}  // namespace ldproof
