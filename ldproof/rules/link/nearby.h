// Files that a link does not use and perhaps should: where a missing symbol or library is.
#pragma once

#include "rules/link/link_context.h"

namespace ldproof::linking {

struct NearbyFile {
  std::string path;
  std::string dependent;  // the linked library that needs it, if that is how it was found
  bool is_in_system_folder = false;
};

// The dependencies of the linked libraries, the libraries and objects beside the inputs, and the libraries
// in the search folders, in that order.
std::vector<NearbyFile> files_near(const Link& link);
// Those of `wanted` that an object, archive or library defines for this link's CPU.
Strings defined_in(const Link& link, const std::string& path, const Strings& wanted);
// Folders that may hold a library which the search missed: the build tree, active environments, CUDA, /opt.
Strings likely_library_folders(const Link& link);
// What to add to a command so that it links a file: "-Llib", "-lbase".
Strings words_that_link(const Link& link, const std::string& path);

}  // namespace ldproof::linking
