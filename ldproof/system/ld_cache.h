// /etc/ld.so.cache, in the old, the new and the combined format.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "base/mapped_file.h"
#include "elf/bytes.h"

namespace ldproof {

class LdCache {
 public:
  struct Entry {
    std::string_view name;
    std::string_view path;
    uint32_t flags = 0;
    uint64_t legacy_hwcap = 0;
    std::string_view hwcaps_folder;  // such as "x86-64-v3", or empty
  };

  LdCache() = default;
  // Throws Malformed.
  explicit LdCache(std::shared_ptr<const MappedFile> file);

  size_t size() const { return count_; }
  Entry operator[](size_t index) const;
  // In the file's order. Digit runs compare as numbers, so libA.so.01 finds libA.so.1.
  std::vector<Entry> named(std::string_view name) const;

 private:
  void read_hwcaps_folders(const Bytes& file, uint32_t extensions_at);

  std::shared_ptr<const MappedFile> file_;
  Bytes entries_, strings_;
  size_t count_ = 0;
  size_t entry_size_ = 0;
  std::vector<std::string_view> hwcaps_folders_;
};

}  // namespace ldproof
