// Prediction: will these targets load? Executes nothing.
#pragma once

#include <functional>

#include "findings/evidence.h"
#include "findings/process_evidence.h"
#include "inspect/describe.h"

namespace ldproof {

struct CheckRequest {
  Strings targets;  // programs, libraries, extension modules, folders and wheels
  Environment environment;
  std::string python;  // an interpreter or an environment; found from each target's layout when empty
  std::vector<OpenCall> dlopens;
  Depth depth = Depth::kSymbols;
  Detail detail;
  std::function<void(size_t done, size_t total)> progress;
};

// Adds processes, diagnoses, the summary and a line for each unreadable target.
void check_targets(const Machine& machine, const CheckRequest& request, Evidence& evidence);

}  // namespace ldproof
