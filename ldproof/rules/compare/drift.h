// How one stack differs from another, such as a baseline.
#pragma once

#include "findings/evidence.h"

namespace ldproof {

// The changes that stem from one search path entry, one package or one changed library, together.
std::vector<std::vector<LibraryChange>> split_by_cause(const std::vector<LibraryChange>& changes);
DifferenceReport describe_change(const LibraryChange& change, bool matters);
std::vector<DifferenceReport> compare_settings(const Stack& expected, const Stack& found);
// Everything but the code and the message. `standard` names the expected side: "the baseline".
Diagnosis diagnose_changes(const std::vector<LibraryChange>& cause, const Stack& expected, const Stack& found,
                           std::string_view standard);
// `files` have neither a build ID nor a hash on both sides.
Diagnosis note_uncompared(std::string message, const Strings& files, std::string cure);
// " from LD_LIBRARY_PATH", when another rule chose the library.
std::string changed_origin(const LibraryChange& change);
// What to call one side of a change: "NCCL 2.28.9", or its package where that is all that tells the two
// apart.
std::string title_in(const LibraryChange& change, const Library& side);

}  // namespace ldproof
