#pragma once

#include "components/machine.h"
#include "findings/evidence.h"

namespace ldproof {

// `list_path` may be empty. Throws InputError for anything but a library.
ExportEvidence gather_exports(const Machine& machine, const std::string& library,
                              const std::string& list_path);

}  // namespace ldproof
