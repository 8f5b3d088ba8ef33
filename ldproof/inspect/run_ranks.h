// Which of a command's processes are ranks of a job that the command launched, and how each rank ended.
#pragma once

#include "observe/recorder.h"
#include "system/ranks.h"

namespace ldproof {

struct ObservedRank {
  Rank rank;
  bool is_topmost = false;    // the last program of the process that its launcher started
  std::optional<int> status;  // of that process
};

// All are empty where the command is one rank itself, or has none.
struct ObservedRanks {
  std::vector<std::optional<ObservedRank>> of_images, of_execs;
};

ObservedRanks find_ranks(const Observation& observation);

}  // namespace ldproof
