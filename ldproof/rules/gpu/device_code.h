// Whether a stack fits the driver and the GPUs. These rules read only the report, and do no GPU work.
#pragma once

#include "report/report.h"

namespace ldproof {

// `named_gpus` are from --gpu; without any, the report's own GPUs are judged.
std::vector<Finding> judge_gpu_code(const Report& report, const Strings& named_gpus);
std::vector<Finding> judge_driver(const Report& report);

}  // namespace ldproof
