// `doctor`'s question: can extensions be compiled here?
#pragma once

#include "inspect/check.h"

namespace ldproof {

// With `is_needed`, the compilers are asked for their versions and targets.
void examine_toolchain(const Machine& machine, const std::string& python, const Environment& environment,
                       bool is_needed, Evidence& evidence);

}  // namespace ldproof
