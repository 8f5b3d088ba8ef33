// One cure for each fault that has one, chosen so that they work together.
#pragma once

#include "findings/resolver.h"

namespace ldproof {

struct PlannedSteps {
  Remedies steps;  // none if nothing has a cure
  bool is_verified = false;
};

// `resolver` is null without --resolve.
PlannedSteps make_plan(const Faults& faults, Prover& prover, Resolver* resolver);

}  // namespace ldproof
