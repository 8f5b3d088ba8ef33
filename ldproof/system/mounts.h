// The mount table of a process. A container runtime brings the driver's libraries in as mounts.
#pragma once

#include <string>
#include <vector>

namespace ldproof {

struct Mount {
  std::string point, type, source, subtree;
};

// From the text of /proc/PID/mountinfo.
std::vector<Mount> parse_mounts(std::string_view text);
// The mount that holds a real path; null for the root mount.
const Mount* mount_of(const std::vector<Mount>& mounts, std::string_view path);

}  // namespace ldproof
