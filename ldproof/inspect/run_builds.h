// Compilers and linkers that failed under `run`. Their errors are heard even where a parent hides them.
#pragma once

#include "findings/diagnosis.h"
#include "observe/recorder.h"

namespace ldproof {

Diagnoses examine_builds(const Machine& machine, const Observation& observation);

}  // namespace ldproof
