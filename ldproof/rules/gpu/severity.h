#pragma once

#include "findings/evidence.h"

namespace ldproof {

// A job that is seen to get by, perhaps on the CPU alone, has not been stopped.
inline Severity severity_of_gpu_fault(const Report& report) {
  bool observed = false, failed = false;
  for (const ProcessReport& process : report.processes) {
    observed |= process.observed;
    failed |= process.status.value_or(0) != 0;
  }
  return observed && !failed ? Severity::kWarning : Severity::kError;
}

}  // namespace ldproof
