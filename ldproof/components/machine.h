#pragma once

#include "components/components.h"
#include "imports/import_graph.h"

namespace ldproof {

// Everything that can be read about the files under one root.
struct Machine {
  explicit Machine(std::string root = "") : system(std::move(root)) {}

  System system;
  const FileSystem& files = system.files;
  ImportGraph imports{files};
  Packages packages{system};
  Components components{system, packages};
};

}  // namespace ldproof
