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
  bool quiet = false;  // the command gets /dev/null for its three streams
  Detail detail;
};

// Runs the command, and adds its processes and diagnoses. The machine must not have been asked anything yet,
// since the command may change files. Throws InputError only if the command could not be started at all.
Outcome inspect_run(const Machine& machine, const RunRequest& request, Evidence& evidence);

}  // namespace ldproof
