// The one path from evidence to verdict.
#pragma once

#include "findings/evidence.h"

namespace ldproof {

// Adds to `evidence.diagnoses`, and fills in the report's tables.
using EvidenceRules = void (*)(Evidence& evidence, const Policy& policy);

Report analyze(Evidence evidence, const Policy& policy, EvidenceRules apply_rules);

}  // namespace ldproof
