// Where -o saves a report.
#pragma once

#include "report/report.h"

namespace ldproof {

// Expands {host}, {rank}, {attempt} and {pid}.
std::string expand_report_path(const std::string& pattern, const Report& report, int own_pid);
// Why several processes may be about to write that one file; empty if they are not.
std::string risk_of_overwriting(const std::string& pattern, const Report& report, int own_pid);
// After a restart, renames the report that an earlier attempt left there: 3.json becomes 3.attempt-0.json.
void keep_earlier_attempt(const std::string& path, int64_t attempt);

}  // namespace ldproof
