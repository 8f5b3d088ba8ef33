// The version table: every layer at which a component has a version, and which differences matter.
#pragma once

#include "report/report.h"

namespace ldproof {

// The rows that the report's processes and driver yield, not yet judged.
std::vector<LayerReport> layers_of(const Report& report);
// Sorts by component, and weighs each row against what is loaded.
void judge_layers(std::vector<LayerReport>& layers);
// The versions in the text of a job's log.
std::vector<LayerReport> layers_in_log(std::string_view text, const std::string& name);

}  // namespace ldproof
