// Stages on this machine what a log tells of.
#pragma once

#include "inspect/check.h"
#include "logs/symptom.h"

namespace ldproof {

// `request` gives the environment and the interpreter; its targets are not used.
void explain_log(const Machine& machine, CheckRequest request, const Log& log, Evidence& evidence);

}  // namespace ldproof
