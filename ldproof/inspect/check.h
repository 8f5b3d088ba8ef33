// Prediction: will these targets load? Executes nothing.
#pragma once

#include <functional>

#include "findings/evidence.h"
#include "findings/process_evidence.h"
#include "inspect/describe.h"

namespace ldproof {

struct CheckRequest {
  Strings targets;  // programs, libraries, extension modules, folders, wheels and import names; none for the
                    // active environment
  Environment environment;
  std::string python;  // an interpreter or an environment; found from each target's layout when empty
  std::vector<OpenCall> dlopens;
  Depth depth = Depth::kSymbols;
  Detail detail;
  std::function<void(size_t done, size_t total)> progress;
  Strings borrowed_variables;  // those of this machine that an image is judged under
  Strings caveats;             // about `environment`
};

struct CheckedFiles {
  size_t count = 0;  // with all that they load
  Strings targets;
};

// Adds processes, diagnoses, the summary and a line for each unreadable target.
CheckedFiles check_targets(const Machine& machine, const CheckRequest& request, Evidence& evidence);
// The same under each interpreter in turn, with a row for each.
void check_in_environments(const Machine& machine, const CheckRequest& request, const Strings& pythons,
                           Evidence& evidence);

}  // namespace ldproof
