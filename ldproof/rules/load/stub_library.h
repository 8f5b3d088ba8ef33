#pragma once

#include "rules/context.h"

namespace ldproof {

// The search for `name` on behalf of `requester` ends at a stub.
void add_stub(RuleContext& c, Severity severity, ObjectId requester, const std::string& name,
              const Candidate& found);

}  // namespace ldproof
