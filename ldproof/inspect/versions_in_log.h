#pragma once

#include "report/report.h"

namespace ldproof {

// Rows for the version table, from the text of a job's log.
std::vector<LayerReport> layers_in_log(std::string_view text, const std::string& name);

}  // namespace ldproof
