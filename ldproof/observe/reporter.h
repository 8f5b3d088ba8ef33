// The process that reads the log and makes the reports. See Note [Processes of run].
#pragma once

#include <atomic>

#include "observe/descriptors.h"
#include "observe/instruments.h"
#include "observe/launcher.h"

namespace ldproof {

// Lies in memory that the reporter shares with the job's parent.
struct Handover {
  Outcome outcome;
  std::atomic<bool> has_ended;
  bool has_silent_survivor;
  std::optional<int> verdict;
  char failure[256];
};

struct Assignment {
  const Observer& observer;
  Handover& handover;
  ErrorStream& errors;
  Instruments& instruments;
  int parent = 0, job = 0;
};

// Call in a new child, with all signals blocked.
[[noreturn]] void become_reporter(const Assignment& assignment);

}  // namespace ldproof
