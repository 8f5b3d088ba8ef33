#pragma once

#include "report/report.h"

namespace ldproof {

// Makes one entry of processes that differ only in their IDs and arguments. The first one's arguments stay.
void fold_equal_processes(Report& report);
// How many processes an entry stands for.
inline size_t process_count(const ProcessReport& process) { return std::max<size_t>(process.pids.size(), 1); }

}  // namespace ldproof
