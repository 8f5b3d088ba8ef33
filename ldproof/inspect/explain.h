// From a log's symptoms to findings: from the files where they are here and fail the same way, else from the
// text.
#pragma once

#include "inspect/check.h"
#include "logs/symptom.h"

namespace ldproof {

// `request` gives the environment and the interpreter; its targets are not used.
void explain_log(const Machine& machine, CheckRequest request, const Log& log, Report& report);

}  // namespace ldproof
