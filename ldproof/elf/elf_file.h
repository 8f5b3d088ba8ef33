// Facts about one ELF file, read as the loader reads them: through the program headers.
// Section headers are an optional extra. Tables are parsed on first use, and any accessor may throw
// Malformed.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/mapped_file.h"
#include "base/parallel.h"
#include "elf/header.h"
#include "elf/relocations.h"
#include "elf/sections.h"
#include "elf/symbols.h"

namespace ldproof {

// A position in memory relative to the load address; ElfFile::at is the only way from one to file bytes.
enum class Address : uint64_t {};

struct Segment {
  uint32_t type = PT_NULL;
  uint32_t flags = 0;
  uint64_t offset = 0;
  uint64_t address = 0;
  uint64_t file_size = 0;
  uint64_t memory_size = 0;
  uint64_t alignment = 0;
};

struct Dependency {
  enum Kind { kNeeded, kFilter, kAuxiliary };
  std::string_view name;
  Kind kind = kNeeded;
};

struct Dynamic {
  bool present = false;
  std::string_view soname;
  std::vector<Dependency> dependencies;
  std::optional<std::string_view> rpath;
  std::optional<std::string_view> runpath;
  uint64_t flags = 0;  // DF_*, with the old DT_SYMBOLIC and DT_BIND_NOW folded in
  uint64_t flags_1 = 0;
  std::vector<std::pair<uint64_t, uint64_t>> entries;

  std::optional<uint64_t> find(uint64_t tag) const;
  bool binds_now() const { return (flags & DF_BIND_NOW) || (flags_1 & DF_1_NOW); }
};

class ElfFile {
 public:
  explicit ElfFile(const std::shared_ptr<const MappedFile>& file)
      : ElfFile(file, file->content(), file->name()) {}
  // For an archive member: `content` lies within `file`.
  ElfFile(std::shared_ptr<const MappedFile> file, std::string_view content, std::string name);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;

  const std::string& name() const { return name_; }
  const MappedFile& mapping() const { return *file_; }
  const Bytes& bytes() const { return bytes_; }
  const ElfHeader& header() const { return header_; }
  const Architecture& architecture() const { return header_.architecture; }
  bool is64() const { return header_.architecture.is64; }
  const std::vector<Segment>& segments() const { return segments_; }
  const Segment* segment(uint32_t type) const;
  const Dynamic& dynamic() const { return dynamic_; }
  std::string_view soname() const { return dynamic_.soname; }
  // The name under which a link against this library records it.
  std::string_view needed_name() const {
    return soname().empty() ? std::string_view(name_).substr(name_.rfind('/') + 1) : soname();
  }
  std::string_view interpreter() const { return interpreter_; }
  // False for a library, even one such as libc that can also be run.
  bool is_program() const;

  // From an address to the end of its segment's bytes in the file; empty if no segment holds it.
  Bytes at(Address address, const char* what) const;
  // The table that a dynamic tag points to; empty if the tag is absent.
  Bytes table(uint64_t tag, const char* what) const;
  // A defined symbol's code or data, as far as the file holds it.
  Bytes content_of(const Symbol& symbol) const;

  const DynamicSymbols& symbols() const;
  const Relocations& relocations() const;
  // For each reference, the stored hash of the file's own definition that it would take; else 0. Null at the
  // first call, because the table pays only for a file that is bound in several processes.
  const std::vector<uint32_t>* own_reference_hashes(
      const std::function<std::vector<uint32_t>()>& compute) const {
    return was_bound_.exchange(true) ? &own_hashes_.get(compute) : nullptr;
  }
  // Empty when the section headers are gone or damaged.
  const std::vector<Section>& sections() const;
  const Section* section(std::string_view name) const;

  // Whether zeros stand where its last loaded bytes and its section headers should, as after an interrupted
  // copy.
  bool has_zero_filled_tail() const;
  std::string build_id() const;
  // The oldest kernel that the ABI note accepts, as major << 16 | minor << 8 | patch; 0 without one.
  uint32_t minimum_kernel() const;

 private:
  void read_segments();
  void read_dynamic();
  Bytes gnu_note(uint32_t type) const;

  std::shared_ptr<const MappedFile> file_;
  std::string name_;
  ElfHeader header_;
  Bytes bytes_;
  std::vector<Segment> segments_;
  std::string_view interpreter_;
  Dynamic dynamic_;
  Lazy<DynamicSymbols> symbols_;
  Lazy<Relocations> relocations_;
  Lazy<std::vector<uint32_t>> own_hashes_;
  mutable std::atomic<bool> was_bound_ = false;
  Lazy<std::vector<Section>> sections_;
};

}  // namespace ldproof
