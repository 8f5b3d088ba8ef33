// From a modelled process to its part of the report.
#pragma once

#include "diagnose/machine.h"
#include "loader/process.h"
#include "report/report.h"

namespace ldproof {

// Owners, versions and hashes cost more than the model does, so each is looked up only when it is wanted.
struct Detail {
  enum Hashes { kHashNone, kHashUnidentified, kHashAll };

  bool objects = true;
  bool identity = false;  // build ID, package, component
  bool shadows = false;
  bool searches = false;
  bool bindings = false;
  Hashes hashes = kHashNone;
};

// The facts that belong to the file, whoever loaded it.
ObjectReport describe_file(const Machine& machine, const std::string& path, const Detail& detail);
// Fills in everything but the pid, arguments and status.
ProcessReport describe_process(const Machine& machine, const Process& process, const Detail& detail);

}  // namespace ldproof
