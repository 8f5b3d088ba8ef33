// Whoever reads a job's pipe sees its end only when every copy is closed, so ldproof's processes give theirs
// up.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/io.h"

namespace ldproof {

// Keeps ldproof's own files from landing on a standard stream that was closed. A command does not inherit
// the stand-ins.
void plug_standard_streams();
// The inherited descriptors of the file at a path, as for /dev/stdout.
std::vector<int> descriptors_of(const std::string& path);
// Closes what this process inherited. A standard stream becomes /dev/null.
void close_inherited(const std::vector<int>& kept);

// Standard error, on which the report is to be printed. A pipe or a socket is held only as long as the job
// holds it.
class ErrorStream {
 public:
  void start_following();
  bool needs_following() const { return inode_ && !is_released_; }
  // Call a few times a second.
  void follow(int job);
  void release();
  // Opens a released pipe again, in case it still has a reader.
  void regain();

 private:
  uint64_t device_ = 0, inode_ = 0;
  int misses_ = 0;
  bool is_released_ = false;
  std::optional<Descriptor> place_;  // names the pipe without counting as its writer
};

}  // namespace ldproof
