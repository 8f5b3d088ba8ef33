// The --require gate.
#pragma once

#include "report/report.h"

namespace ldproof {

// Throws InputError unless the text is like "nccl", "nccl>=2.22" or "torch>=2.5,<3".
void validate_requirement(const std::string& text);
std::optional<Finding> judge_requirement(const Report& report, const std::string& text);

}  // namespace ldproof
