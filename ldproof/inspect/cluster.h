// Comparing the saved reports of many ranks or hosts.
#pragma once

#include "findings/evidence.h"

namespace ldproof {

// Each path is a report, or a folder whose .json files are. One that cannot be read is named in
// `report.unreadable`, and the rest are still compared.
void gather_reports(const Strings& paths, Evidence& evidence);
// A saved report to compare with. Throws InputError if it lists no libraries.
Report read_baseline(const std::string& path);

}  // namespace ldproof
