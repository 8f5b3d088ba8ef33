// What the text of a log proves by itself, for files that are not on this machine.
#pragma once

#include "rules/log/log_groups.h"

namespace ldproof {

// Nullopt where the text alone shows nothing about native code. `passes_here` is for a file that the log
// names, and that loads on this machine.
std::optional<Diagnosis> diagnose_text(const SymptomGroup& group, bool passes_here);

}  // namespace ldproof
