// The versions that lie on a machine whether or not anything loads them.
#pragma once

#include "components/machine.h"
#include "findings/evidence.h"

namespace ldproof {

// Adds rows for the driver's library, nvcc, headers, declared requirements and other copies of the GPU
// libraries to the evidence. `folders` are searched to any depth, beside the usual places.
void add_installed_layers(const Machine& machine, const Environment& environment, const Strings& folders,
                          Evidence& evidence);
// torch's extension module in the environment of `python`, or else of the one on PATH; empty without one.
std::string installed_torch(const Machine& machine, const Environment& environment,
                            const std::string& python);

}  // namespace ldproof
