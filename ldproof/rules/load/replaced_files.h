#pragma once

#include "report/report.h"

namespace ldproof {

struct ReplacedFile {
  ObjectReport mapped;
  std::optional<ObjectReport> successor;  // what its name leads to now
  int pid = 0;
};

// One finding for each package that was changed or, without one, each folder.
std::vector<Finding> judge_replaced_files(const std::vector<ReplacedFile>& files);

}  // namespace ldproof
