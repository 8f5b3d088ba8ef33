// The files under a root. Paths are resolved here one component at a time, as the kernel would inside a
// chroot, so that no symbolic link or ".." leads out of an unpacked image. Answers are cached: one run of
// ldproof sees one state of the disk.
#pragma once

#include <sys/stat.h>

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "base/mapped_file.h"
#include "base/parallel.h"
#include "base/text.h"

namespace ldproof {

struct FileId {
  uint64_t device = 0;
  uint64_t inode = 0;

  bool operator==(const FileId&) const = default;
  bool operator<(const FileId& other) const {
    return device != other.device ? device < other.device : inode < other.inode;
  }
  struct Hash {
    size_t operator()(const FileId& id) const { return id.inode * 31 + id.device; }
  };
};

struct FileStatus {
  int error = 0;  // errno; the rest is only meaningful when it is 0
  std::string realpath;
  FileId id;
  uint32_t mode = 0;
  uint64_t size = 0;
  uint32_t owner = 0;
  uint32_t group = 0;

  bool is_file() const { return !error && S_ISREG(mode); }
  bool is_folder() const { return !error && S_ISDIR(mode); }
};

struct FolderEntry {
  enum Kind { kFile, kFolder, kLink, kOther };
  std::string name;
  Kind kind = kOther;
};

class FileSystem {
 public:
  // An empty root is this machine. Relative paths start at the working directory there, and at "/" otherwise.
  explicit FileSystem(std::string root = "");

  const std::string& root() const { return root_; }
  const std::string& working_directory() const { return working_directory_; }
  std::string absolute(std::string_view path) const;

  // Follows symbolic links.
  const FileStatus& status(std::string_view path) const;
  bool is_file(std::string_view path) const { return status(path).is_file(); }
  bool is_folder(std::string_view path) const { return status(path).is_folder(); }
  // For a path that leads nowhere: as much as resolves, then the rest as written.
  std::string realpath(std::string_view path) const;
  // The real folder with the last component kept, link or not. This is how packages list their files.
  std::string real_entry(std::string_view path) const;
  std::optional<std::string> link_target(std::string_view path) const;
  // Sorted by name; empty for what is not a readable folder.
  const std::vector<FolderEntry>& list(std::string_view folder) const { return listing(folder).entries; }

  std::span<const FolderEntry> list_starting_with(std::string_view folder, std::string_view prefix) const;
  // Why a folder cannot be listed, as an errno; 0 if it can.
  int listing_error(std::string_view folder) const { return listing(folder).error; }

  // Throws InputError for anything but a readable regular file.
  std::shared_ptr<const MappedFile> map(std::string_view path) const;
  std::optional<std::string> read(std::string_view path, size_t limit = 256 << 20) const;
  // The first bytes; empty on any failure.
  std::string head(std::string_view path, size_t size) const;
  bool is_mounted_noexec(std::string_view path) const;
  // Where this process opens the file.
  std::string host_path(std::string_view path) const { return root_ + realpath(path); }

  // Lays a file over the disk, such as a wheel's member or the old bytes of a replaced library, at a real
  // path; null hides what is there. Lay files before anything asks about them.
  void overlay(const std::string& path, std::shared_ptr<const MappedFile> content);

 private:
  struct Listing {
    std::vector<FolderEntry> entries;
    int error = 0;
  };

  const Listing& listing(std::string_view folder) const;
  FileStatus resolve(const std::string& path, int& links_left) const;
  FileStatus resolve_entry(const FileStatus& folder, std::string_view name, int& links_left) const;
  FileStatus entry_status(const std::string& path) const;
  int open_regular(std::string_view path) const;

  std::string root_;
  std::string working_directory_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::string, FileStatus> statuses_;
  Memo<std::string, Listing> listings_;
  std::map<std::string, std::shared_ptr<const MappedFile>> overlay_files_;
  std::map<std::string, std::set<std::string>> overlay_folders_;
};

}  // namespace ldproof
