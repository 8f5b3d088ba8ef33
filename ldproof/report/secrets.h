// A report is meant for public bug trackers, so what looks like a secret is masked before it is written.
#pragma once

#include "report/report.h"

namespace ldproof {

// Whether a report may hold this variable at all.
bool is_reported_variable(std::string_view name);
// Masks command lines, variables and mount sources, and the same values wherever a finding quotes them.
void mask_secrets(Report& report);

}  // namespace ldproof
