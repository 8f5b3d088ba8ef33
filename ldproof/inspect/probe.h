// --probe: asks each known library for its version, in a child process that is thrown away.
#pragma once

#include "report/report.h"

namespace ldproof {

// Sets `probe` on each object that has a version function, and the component's version where the file
// itself answered and its bytes had not said.
void probe_versions(Report& report);

}  // namespace ldproof
