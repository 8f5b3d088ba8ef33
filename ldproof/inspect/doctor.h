// The active Python environment as a whole.
#pragma once

#include "inspect/check.h"

namespace ldproof {

// Checks it, and adds what it runs on.
void examine_environment(const Machine& machine, const CheckRequest& request, Evidence& evidence);

}  // namespace ldproof
