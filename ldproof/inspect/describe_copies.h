// What tells the copies of one library apart, for `versions` and `why`.
#pragma once

#include "inspect/describe.h"

namespace ldproof {

// `reports` has an entry for each of the process's objects, which is null for one that is not listed.
void mark_called_copies(const Process& process, const std::vector<ObjectReport*>& reports);
void add_unconsidered_copies(const Machine& machine, const Process& process,
                             const std::vector<ObjectReport*>& reports);

}  // namespace ldproof
