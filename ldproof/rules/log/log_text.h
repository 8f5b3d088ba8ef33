// What the text of a log proves by itself, for files that are not on this machine.
#pragma once

#include "logs/symptom.h"
#include "report/report.h"

namespace ldproof {

// The symptoms of one cause, the most telling first.
using SymptomGroup = std::vector<const Symptom*>;

// Leaves out lines that are harmless alone, and puts effects behind their cause.
std::vector<SymptomGroup> group_symptoms(const Log& log);
// Nullopt where the text alone shows nothing about native code.
std::optional<Finding> diagnose_text(const SymptomGroup& group);

Severity severity_in_log(const SymptomGroup& group);
// The stage that failed, the message, and how often and where the log has it.
Strings log_evidence(const SymptomGroup& group);

}  // namespace ldproof
