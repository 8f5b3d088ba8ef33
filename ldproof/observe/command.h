// Runs a command with its own stdin, stdout, terminal and signals.
#pragma once

#include "base/text.h"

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

}  // namespace ldproof
