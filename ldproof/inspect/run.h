// Observation: what a command and its children really load.
#pragma once

#include "findings/evidence.h"
#include "inspect/describe.h"
#include "observe/launcher.h"

namespace ldproof {

struct RunRequest {
  Strings command;
  bool hook_calls = true;
  bool try_fixes = false;
  bool folds_workers = false;  // one entry for the processes that did the same
  Detail detail;
};

// Adds the observed processes and their diagnoses. The machine must not have been asked anything yet, since
// the command may have changed files.
void gather_run(const Machine& machine, const RunRequest& request, const Observation& observation,
                Evidence& evidence);
// Runs the command first. Throws InputError if it could not be started at all.
void inspect_run(const Machine& machine, const RunRequest& request, Evidence& evidence);

}  // namespace ldproof
