// Runs a command with its own stdin, stdout, terminal and signals.
#pragma once

#include <functional>

#include "base/text.h"

namespace ldproof {

struct Outcome {
  int pid = 0;
  int status = 0;  // as a shell reports it: 128 + the signal for a killed command
  int signal = 0;
  int exec_error = 0;  // errno, if the command never started
};

// What the caller does while its command runs. Whatever these throw is dropped.
struct Attendance {
  std::function<void(int job)> on_start;
  // Called a few times a second, until it returns false.
  std::function<bool(int job)> on_tick;
  std::function<void(int pid)> on_other_child_ended;
  // Tells whether a process that has ended was part of the job.
  std::function<bool(int pid)> was_of_job;
};

// `changes` are NAME=VALUE to set or NAME to unset. A quiet command has /dev/null for all three streams.
Outcome run_command(const Strings& command, const Strings& changes = {}, bool quiet = false);
// The same, but all signals are still blocked when it returns.
Outcome attend_command(const Strings& command, const Strings& changes, bool quiet,
                       const Attendance& attendance);
// Lets signals in again, but not those that have come since the command ended.
void unblock_signals();
// Ends this process the way that the command ended, if a signal killed it.
void mirror_signal(const Outcome& outcome);

}  // namespace ldproof
