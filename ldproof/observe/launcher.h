// Runs a command under the audit module, which keeps a log of what its loaders did.
#pragma once

#include "observe/command.h"
#include "system/system.h"

namespace ldproof {

struct Observation {
  Outcome outcome;
  std::string log;
  std::string obstacle;  // why nothing at all could be observed
};

Observation observe_command(const Strings& command, bool hook_calls, bool quiet);

// Why the audit module cannot run inside a program; empty if it can.
std::string obstacle_to_observing(const System& system, const std::string& program);
// Takes out what observe_command() added.
void remove_audit_settings(Environment& environment);
bool has_audit_module(const Environment& environment);

}  // namespace ldproof
