// What the words of a message prove by themselves.
#pragma once

#include "rules/log/log_groups.h"

namespace ldproof {

// Nullopt for a message that says nothing without its files.
std::optional<Diagnosis> diagnose_text(const SymptomGroup& group);
// The command that settles the matter on the machine that wrote the log.
std::optional<Remedy> next_step(const Symptom& symptom);

}  // namespace ldproof
