#pragma once

#include "rules/context.h"

namespace ldproof {

// For a file whose note asks for a higher x86-64 level than the CPU has.
void add_cpu_level(RuleContext& c, ObjectId id, Severity severity);

}  // namespace ldproof
