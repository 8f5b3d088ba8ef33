// Comparing the saved reports of many ranks or hosts.
#pragma once

#include "findings/evidence.h"

namespace ldproof {

struct DiffRequest {
  Strings paths;    // each a report, or a folder whose .json files are
  std::string job;  // empty for the newest
  bool has_baseline = false, has_gate = false;
};

// A report that cannot be read is named in `report.unreadable`, and the rest are still compared.
void gather_reports(const DiffRequest& request, Evidence& evidence);
// A saved report to compare with. Throws InputError if it lists no libraries.
Report read_baseline(const std::string& path);

}  // namespace ldproof
