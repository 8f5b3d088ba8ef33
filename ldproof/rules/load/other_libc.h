// A file that was built for glibc on a system with musl, or the reverse.
#pragma once

#include "rules/context.h"

namespace ldproof {

// "glibc" or "musl", if only that one has what is missing, and this system has the other.
const char* other_libc_wanted(const RuleContext& c, const Failure& failure);

// Returns whether that is the cause of the failure, and adds the diagnosis then.
bool blame_other_libc(RuleContext& c, const Load& load, const Failure& failure);

}  // namespace ldproof
