// Sorts a job's ranks into groups, and names those whose libraries are not the standard's.
#pragma once

#include "rules/compare/rank_vote.h"

namespace ldproof {

// Ranks that differ from the standard for one cause.
struct OddRanks {
  Diagnosis diagnosis;
  Members members;
  std::set<std::string> files;  // on either side of the difference
};

struct RankComparison {
  std::vector<GroupReport> groups;
  std::vector<OddRanks> oddities;
  size_t odd_count = 0;
  Strings doubtful;  // libraries that could not be compared
};

RankComparison compare_ranks(const JobEvidence& job, const std::vector<RankState>& states,
                             const Members& present, const RankStandard& standard);

}  // namespace ldproof
