#pragma once

#include "findings/evidence.h"
#include "system/system.h"

namespace ldproof {

// `list_path` may be empty. Throws InputError for anything but a library.
ExportEvidence gather_exports(const System& system, const std::string& library, const std::string& list_path);

}  // namespace ldproof
