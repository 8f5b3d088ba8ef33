// Takes each group of observed processes through the loader's model, over the files that it met.
#pragma once

#include "findings/diagnosis.h"
#include "findings/process_evidence.h"
#include "inspect/describe.h"
#include "inspect/run_ranks.h"

namespace ldproof {

struct ReplayedGroup {
  std::vector<size_t> members;  // places in the log
  ProcessReport report;         // without what tells the members apart
  Diagnoses diagnoses;
};

// Leaves out the forks that loaded nothing.
std::vector<ReplayedGroup> replay_observation(const Machine& today, const Observation& observation,
                                              const ObservedRanks& ranks, const Detail& detail);

// For the command's own process, if a fatal signal ended it; else null.
std::shared_ptr<const Crash> crash_without_stack(const Observation& observation, int pid);

// Applies the rules to one of the command's processes and describes it. `owner` is as for examine().
ReplayedGroup judge_process(const Machine& machine, ProcessEvidence evidence, const Observation& observation,
                            const Detail& detail, const std::shared_ptr<const Machine>& owner = nullptr);

}  // namespace ldproof
