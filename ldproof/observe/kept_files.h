// The bytes of each file as a process met it, for when its path no longer leads to them.
#pragma once

#include <map>
#include <set>

#include "base/io.h"
#include "base/mapped_file.h"
#include "observe/audit/protocol.h"

namespace ldproof {

// What lies at a path now.
audit::FileStamp stamp_of(const std::string& path);

class KeptFiles {
 public:
  KeptFiles();

  // Call while the process that met the file waits.
  void keep(const audit::FileStamp& stamp, const std::string& path, int pid);
  // Null if they are lost: overwritten in place, or removed where they could not be held.
  std::shared_ptr<const MappedFile> bytes(const audit::FileStamp& stamp) const;
  // Where the file was then; empty if unknown.
  std::string realpath(const audit::FileStamp& stamp) const;
  // Whether its path meant another file here even then, as one in a process's own mounts does.
  bool was_private(const audit::FileStamp& stamp) const;

  uint64_t total_size() const { return total_size_; }

 private:
  struct File {
    std::string realpath;
    bool was_private = false;
    std::shared_ptr<const MappedFile> copy;
    std::unique_ptr<Descriptor> held;
  };

  bool may_hold(int descriptor) const;

  std::map<uint64_t, File> files_;  // by the stamp's hash
  std::set<uint64_t> first_mounts_;
  time_t start_;
  uint64_t total_size_ = 0;
  size_t copied_ = 0, held_ = 0, most_held_ = 0;
};

}  // namespace ldproof
