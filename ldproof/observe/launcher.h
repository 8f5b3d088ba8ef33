// Runs a command under the audit module, and reports on it while it runs and when it has ended.
//
// Note [Processes of run]
// The job's parent does nothing but relay signals and wait, so that it cannot fail. All else happens in a
// second child, the reporter: it reads the log, holds on to the files, forks a copy of itself for each draft,
// and makes the final report. It has a process group of its own, and so outlives a SIGKILL to the job's.
#pragma once

#include "observe/recorder.h"
#include "system/system.h"

namespace ldproof {

// None of these runs in the caller's process, so they can hand back nothing but what they return.
struct Observer {
  // The text of an unfinished report, which may be cut short at any point. Unset if none is wanted.
  std::function<std::string(const Observation&)> draft;
  std::function<void(const std::string&)> save_draft;
  std::function<int(const Observation&)> conclude;
  std::string output_path;  // if it names an inherited stream, that stays open
};

struct ObservedCommand {
  Strings command;
  bool hook_calls = true;
  bool quiet = false;  // the command gets /dev/null for its three streams
};

struct Conclusion {
  Outcome outcome;
  std::optional<int> verdict;  // what conclude() returned, if it did
  std::string failure;         // why it did not
};

// Throws InputError only if the command could not be started. All signals are blocked from here on.
Conclusion supervise_command(const ObservedCommand& command, const Observer& observer);
// For a caller that needs the observation itself, and whose status is not the command's. It too leaves all
// signals blocked.
Observation observe_command(const ObservedCommand& command);

// Why the audit module cannot run inside a program; empty if it can.
std::string obstacle_to_observing(const System& system, const std::string& program);
// The same for what stood in the way of one exec.
std::string_view describe(audit::Obstacle obstacle);

}  // namespace ldproof
