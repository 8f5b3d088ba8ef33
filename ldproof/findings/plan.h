// One cure for each fault that has one, chosen so that they work together.
#pragma once

#include "findings/prover.h"

namespace ldproof {

struct PlannedSteps {
  Remedies steps;  // none if nothing has a cure
  bool is_verified = false;
};

PlannedSteps make_plan(const Faults& faults, Prover& prover);

}  // namespace ldproof
