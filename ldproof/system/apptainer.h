// The variables that an Apptainer (or Singularity) sandbox sets for its programs.
#pragma once

#include "system/environment.h"
#include "system/file_system.h"

namespace ldproof {

bool is_apptainer_sandbox(const FileSystem& files);
// Applies the plain assignments of its start-up scripts, and runs nothing. Returns a text for each other line
// that may change how libraries are found.
Strings apply_apptainer_variables(const FileSystem& files, Environment& environment);

}  // namespace ldproof
