// A static library: its members, and the index by which a linker finds them.
#pragma once

#include <memory>
#include <vector>

#include "base/mapped_file.h"
#include "elf/bytes.h"

namespace ldproof {

inline bool has_archive_magic(std::string_view content) {
  return content.starts_with("!<arch>\n") || content.starts_with("!<thin>\n");
}

class Archive {
 public:
  struct Member {
    std::string_view name;     // in a thin archive, a path from the archive's folder
    std::string_view content;  // empty in a thin archive
    uint64_t offset = 0;
  };
  struct IndexEntry {
    std::string_view symbol;
    size_t member = 0;
  };

  // Throws Malformed.
  explicit Archive(std::shared_ptr<const MappedFile> file);

  const std::shared_ptr<const MappedFile>& file() const { return file_; }
  bool is_thin() const { return file_->content().starts_with("!<thin>"); }
  bool has_index() const { return has_index_; }
  const std::vector<Member>& members() const { return members_; }
  const std::vector<IndexEntry>& index() const { return index_; }

 private:
  void read_index(const Bytes& table, bool is64);

  std::shared_ptr<const MappedFile> file_;
  std::vector<Member> members_;
  std::vector<IndexEntry> index_;
  bool has_index_ = false;
};

}  // namespace ldproof
