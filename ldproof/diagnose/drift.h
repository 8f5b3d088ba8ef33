// Comparisons: with a baseline, with --require, and among the ranks of a job.
#pragma once

#include "report/stack.h"

namespace ldproof {

// Adds the findings and one group to `report`. `found` is its stack, or that of the report compared.
void judge_drift(const Stack& baseline, const Stack& found, const MemberReport& member, Report& report);

// Throws InputError unless the text is like "nccl", "nccl>=2.22" or "torch>=2.5,<3".
void validate_requirement(const std::string& text);
std::optional<Finding> judge_requirement(const Report& report, const std::string& text);

// Ranks with one stack.
struct Cohort {
  Stack stack;
  std::vector<MemberReport> members;
};
// Adds the findings, the groups and the summary. On a tie the earlier cohort counts as the majority.
void judge_ranks(const std::vector<Cohort>& cohorts, Report& report);

// The changes that stem from one search path entry, one package or one changed library, together.
std::vector<std::vector<LibraryChange>> split_by_cause(const std::vector<LibraryChange>& changes);
DifferenceReport describe_change(const LibraryChange& change, bool matters);
std::vector<DifferenceReport> compare_settings(const Stack& expected, const Stack& found);
// Everything but the code and the message. `standard` names the expected side: "the baseline".
Finding finding_for_changes(const std::vector<LibraryChange>& cause, const Stack& expected,
                            const Stack& found, std::string_view standard);
// ", through LD_LIBRARY_PATH", when another rule chose the library.
std::string changed_rule(const LibraryChange& change);

}  // namespace ldproof
