// How one stack differs from another, such as a baseline.
#pragma once

#include "report/stack.h"

namespace ldproof {

// Adds the findings and one group to `report`. `found` is its stack, or that of the report compared.
void judge_drift(const Stack& baseline, const Stack& found, const MemberReport& member, Report& report);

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
