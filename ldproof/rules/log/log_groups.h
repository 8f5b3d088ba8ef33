// Which lines of a log tell of one cause.
#pragma once

#include "findings/log_evidence.h"

namespace ldproof {

// The symptoms of one cause, the most telling first.
using SymptomGroup = std::vector<const Symptom*>;

// Leaves out lines that are harmless alone, and puts effects behind their cause.
std::vector<SymptomGroup> group_symptoms(const Log& log);
Severity severity_in_log(const SymptomGroup& group);
// The stage that failed, the message, and how often and where the log has it.
void add_log_facts(const SymptomGroup& group, Diagnosis& diagnosis);

}  // namespace ldproof
