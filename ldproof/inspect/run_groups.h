// Sorts the observed processes into groups that did the same, so that each group is analysed once.
#pragma once

#include "observe/audit_log.h"

namespace ldproof {

struct ImageGroup {
  std::vector<size_t> members;  // places in the log, in order
  // For forks: the parents' group, which comes earlier, and how many of its episodes they inherited.
  std::optional<size_t> parent;
  size_t inherited_episodes = 0;
  Strings last_words;  // of the first member and its ancestors, but for those that ended well
};

std::vector<ImageGroup> group_equal_images(const std::vector<Image>& images);

}  // namespace ldproof
