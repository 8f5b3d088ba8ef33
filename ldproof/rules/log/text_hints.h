// What the names in a message give away, beyond its words.
#pragma once

#include "rules/log/log_groups.h"

namespace ldproof {

// Those of the group's leading kind, without any that is only the start of another.
Strings names_in(const SymptomGroup& group);
// May change the headline, and adds facts and advice.
void add_hints(const SymptomGroup& group, const Symptom& symptom, Diagnosis& diagnosis);

}  // namespace ldproof
