// Which ranks of a job differ from the rest.
#pragma once

#include "report/stack.h"

namespace ldproof {

// Ranks with one stack.
struct Cohort {
  Stack stack;
  std::vector<MemberReport> members;
};
// Adds the findings, the groups and the summary. On a tie the earlier cohort counts as the majority.
void judge_ranks(const std::vector<Cohort>& cohorts, Report& report);

}  // namespace ldproof
