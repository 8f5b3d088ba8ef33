// Comparing the saved reports of many ranks or hosts.
#pragma once

#include "report/report.h"

namespace ldproof {

// Each path is a report, or a folder whose .json files are. One that cannot be read is named in
// `report.unreadable`, and the rest are still compared.
void compare_reports(const Strings& paths, Report& report);

}  // namespace ldproof
