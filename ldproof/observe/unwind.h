// From the copy of a crashed thread's stack to its frames.
#pragma once

#include "observe/audit_log.h"
#include "observe/crash.h"

namespace ldproof {

// `changed_files` are real paths that no longer hold the bytes that were mapped.
Crash unwind(const CapturedCrash& captured, const Process& process, const Strings& changed_files);

}  // namespace ldproof
