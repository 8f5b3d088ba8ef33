// What the ranks of a job should have: the baseline's libraries, or else those of most ranks that work.
#pragma once

#include "rules/compare/rank_endings.h"

namespace ldproof {

struct RankStandard {
  Stack stack;
  std::set<std::string> common;           // the keys of the libraries that every rank should have
  std::set<std::string> from_baseline;    // those on which the baseline has decided
  std::map<std::string, size_t> holders;  // for each key, how many ranks have some file of it
  bool has_left_out_failures = false;     // ranks that failed had no vote
  bool is_of_broken_ranks = false;        // there was no other
};

// `present` are the ranks of the last attempt.
RankStandard elect_standard(const JobEvidence& job, const std::vector<RankState>& states,
                            const Members& present, const std::optional<Report>& baseline);
// Whether ranks cannot work together unless all have it.
bool is_part_of_the_job(const Library& library);

}  // namespace ldproof
