#pragma once

#include "components/components.h"

namespace ldproof {

// Everything that can be read about the files under one root.
struct Machine {
  explicit Machine(std::string root = "") : system(std::move(root)) {}

  System system;
  const FileSystem& files = system.files;
  Packages packages{system};
  Components components{system, packages};
};

}  // namespace ldproof
