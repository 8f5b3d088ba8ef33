// Runs a command with its own stdin, stdout, terminal and signals, and keeps a log of what its loaders did.
#pragma once

#include "system/system.h"

namespace ldproof {

struct Outcome {
  int pid = 0;
  int status = 0;  // as a shell reports it: 128 + the signal for a killed command
  int signal = 0;
  int exec_error = 0;  // errno, if the command never started
};

// `changes` are NAME=VALUE to set or NAME to unset. A quiet command has /dev/null for all three streams.
Outcome run_command(const Strings& command, const Strings& changes = {}, bool quiet = false);
// Ends this process the way that the command ended, if a signal killed it.
void mirror_signal(const Outcome& outcome);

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
