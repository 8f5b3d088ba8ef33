// The files on this machine that a message in a log may be about.
#pragma once

#include "inspect/check.h"
#include "logs/symptom.h"

namespace ldproof {

// The likeliest first.
Strings suspects_of(const Machine& machine, const CheckRequest& request, const Symptom& symptom);
// The interpreter that the traceback's files belong to; empty if they do not say.
std::string interpreter_in_log(const Machine& machine, const Symptom& symptom);

}  // namespace ldproof
