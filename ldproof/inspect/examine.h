#pragma once

#include "findings/diagnosis.h"
#include "findings/process_evidence.h"

namespace ldproof {

// Applies the rules, and keeps the process with its faults, so that their fixes can be tried in the model.
// The machine must outlive the result; `owner`, if given, sees to that.
Diagnoses examine(const Machine& machine, const ProcessEvidence& process,
                  std::shared_ptr<const Machine> owner = nullptr);

}  // namespace ldproof
