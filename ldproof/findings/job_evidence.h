// The ranks of one job, from their saved reports or from the processes of one report.
#pragma once

#include "report/stack.h"

namespace ldproof {

// One rank in one attempt, or a report that has no rank.
struct JobMember {
  MemberReport report;
  size_t stack = 0;  // in the pool
  bool is_from_run = false;
  bool is_agent = false;  // a launcher that failed before it had started any rank
};

// A diagnosis of the evidence, and the members that have it.
struct SharedDiagnosis {
  size_t diagnosis = 0;
  std::vector<size_t> members;
};

struct JobEvidence {
  StackPool stacks;
  std::vector<JobMember> members;  // on a tie in a vote, the earlier one counts as the majority
  std::vector<SharedDiagnosis> diagnoses;
  bool absent_ranks_may_be_elsewhere = false;
};

}  // namespace ldproof
