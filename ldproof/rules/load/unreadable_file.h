#pragma once

#include "rules/context.h"

namespace ldproof {

// Adds a diagnosis if the search passed over a file that is there and cannot be read. `outcome` is what the
// requester gets in its place.
bool blame_unreadable_copy(RuleContext& c, const Trail& trail, ObjectId requester, const std::string& name,
                           Severity severity, const std::string& outcome);

}  // namespace ldproof
