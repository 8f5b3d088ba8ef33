// Which Python import a file that cannot be used stops.
#pragma once

#include "components/machine.h"
#include "findings/diagnosis.h"

namespace ldproof {

// Nullopt for a file that is no module and lies in no package.
std::optional<BrokenImport> import_that_needs(const Machine& machine, const std::string& path);

}  // namespace ldproof
