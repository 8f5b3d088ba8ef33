// From a modelled process to its part of the report.
#pragma once

#include "components/machine.h"
#include "loader/process.h"
#include "report/report.h"
#include "system/mounts.h"

namespace ldproof {

// Owners, versions and hashes cost more than the model does, so each is looked up only when it is wanted.
struct Detail {
  enum Hashes { kHashNone, kHashUnidentified, kHashWithoutBuildId, kHashAll };

  bool objects = true;
  bool identity = false;  // build ID, package, component
  bool shadows = false;
  bool searches = false;
  bool bindings = false;
  Hashes hashes = kHashNone;
  bool cuda = false;        // static runtimes, and the libcuda that a process would get
  bool gpu_code = false;    // the targets of fat binaries
  Strings gpus;             // what they will be judged against
  bool will_probe = false;  // the files will be executed, which those of another user's process must not be
};

// The facts that belong to the file, whoever loaded it.
ObjectReport describe_file(const Machine& machine, const std::string& path, const Detail& detail);
// The mounts that hold the process's files, from its mount table.
void describe_mounts(const std::vector<Mount>& mounts, ProcessReport& report);
// Fills in everything but the pid, arguments and status.
ProcessReport describe_process(const Machine& machine, const Process& process, const Detail& detail);

}  // namespace ldproof
