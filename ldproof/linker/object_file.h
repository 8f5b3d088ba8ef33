// One relocatable object of a link: a file, or a member of an archive.
#pragma once

#include "elf/archive.h"
#include "system/system.h"

namespace ldproof {

struct Input;

struct SectionRelocation {
  uint64_t offset = 0;
  uint32_t type = 0;
  uint32_t symbol = 0;
  std::optional<int64_t> addend;  // nullopt where it is stored in the section's bytes
};

struct ObjectFile {
  std::string name;  // "main.o", "libops.a(add.o)", or the source of a rebuilt object
  const Input* input = nullptr;
  size_t member = 0;
  std::unique_ptr<const ElfFile> elf;  // null if it cannot be analysed
  std::string obstacle;                // why not
  bool is_damaged = false;
  std::vector<Symbol> globals;
  bool is_linked = false;

  // Fills in `elf` and `globals`, or else `obstacle`.
  void read(std::shared_ptr<const MappedFile> file, std::string_view content);

  // Whether a definition is one of the interchangeable copies that inline functions and templates leave.
  bool is_mergeable(const Symbol& symbol) const;
  bool is_strong(const Symbol& symbol) const;
  std::string_view code_of(const Symbol& symbol) const;
  // Those that patch one section.
  std::vector<SectionRelocation> relocations_of(uint32_t section) const;
  // The names that loaded code or data refers to, sorted.
  std::vector<std::string_view> referenced_names() const;
};

std::vector<SectionRelocation> read_section_relocations(const ElfFile& file, const Section& table);

inline bool is_llvm_bitcode(std::string_view content) { return content.starts_with("BC\xc0\xde"); }

}  // namespace ldproof
