// What running processes are using.
#pragma once

#include "findings/evidence.h"
#include "inspect/describe.h"

namespace ldproof {

struct PidRequest {
  std::vector<int> pids;
  bool with_descendants = false;
  bool every_process = false;
  Detail detail;
};

// Throws InputError unless the text is a process id.
int parse_pid(const std::string& text);
// Adds processes, diagnoses, the summary and a line for each named process that cannot be read.
void inspect_pids(const PidRequest& request, Evidence& evidence);

}  // namespace ldproof
