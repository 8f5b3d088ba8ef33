// A file that was built for glibc on a system with musl, or the reverse.
#pragma once

#include "rules/context.h"

namespace ldproof {

// Returns whether that is the cause of the failure, and adds the diagnosis then.
bool blame_other_libc(RuleContext& c, const Load& load, const Failure& failure);

}  // namespace ldproof
