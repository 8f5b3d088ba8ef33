// A wheel that is not installed, and the system that it is checked for.
#pragma once

#include "imports/interpreter.h"
#include "packages/wheel_tags.h"

namespace ldproof {

struct WheelEvidence {
  std::string path;
  WheelTags tags;
  std::string site;      // where it is laid over the disk
  Strings native_files;  // there
  std::optional<Interpreter> python;
  std::optional<Architecture> cpu;
  std::string libc, libc_version;  // "glibc" or "musl"; empty if unknown
};

}  // namespace ldproof
