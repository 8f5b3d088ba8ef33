// The one walk over a tree of folders: breadth first, bounded, and honest about what it left out.
#pragma once

#include <functional>

#include "system/file_system.h"

namespace ldproof {

struct WalkLimits {
  // Whether to go into a subfolder. It is called on several threads.
  std::function<bool(const std::string& parent, const std::string& name)> enters;
  size_t depth = SIZE_MAX;
  size_t most_folders = SIZE_MAX;
  bool follows_links = false;  // that lead out of the tree; those within it only repeat what is there
};

struct Walk {
  Strings folders;       // each once, the shallowest first
  Strings unreadable;    // "`path`: Permission denied"
  Strings upward_links;  // not followed, because they lead to a folder that holds the tree
  bool was_cut_short = false;
};

Walk walk_folders(const FileSystem& files, const Strings& tops, const WalkLimits& limits);

}  // namespace ldproof
