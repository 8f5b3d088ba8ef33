#pragma once

#include "system/system.h"

namespace ldproof {

// Where an import would look for an installed package, in order. `place` is an interpreter, an environment,
// or empty for the Python on PATH. Empty if there is no such thing.
Strings import_path(const System& system, const std::string& place, const Environment& environment);

}  // namespace ldproof
