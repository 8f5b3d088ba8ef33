// A wheel that is not installed, laid over the file system as pip would unpack it. Nothing is written.
#pragma once

#include "system/file_system.h"

namespace ldproof {

// Lays the wheel's libraries, programs, Python sources and records into `site`, and returns the paths of the
// first two kinds. Throws InputError for a damaged archive, or one beyond the limits in docs/limits.md.
Strings overlay_wheel(FileSystem& files, const std::string& wheel_on_host, const std::string& site);

// "torch" for torch-2.5.1-cp311-cp311-linux_x86_64.whl.
std::string wheel_project(std::string_view path);

}  // namespace ldproof
