// Section headers and the static symbol table. The loader ignores both; they explain what it could not find.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "elf/symbols.h"

namespace ldproof {

struct Section {
  std::string_view name;
  uint32_t type = SHT_NULL;
  uint64_t flags = 0;
  uint64_t size = 0;
  uint32_t link = 0;
  uint32_t info = 0;
  Bytes content;  // empty for SHT_NOBITS
};

std::vector<Section> read_sections(const ElfFile& file);

// The .symtab, which stripping removes.
class StaticSymbols {
 public:
  explicit StaticSymbols(const ElfFile& file);

  size_t count() const { return table_.size() / (is64_ ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)); }
  Symbol operator[](size_t index) const;
  // The definition of a name, local or not.
  std::optional<Symbol> find(std::string_view name) const;
  // Those of the names that it defines, in one pass however many they are.
  std::set<std::string> defined_among(const std::vector<std::string>& names) const;

 private:
  const ElfFile& file_;
  bool is64_;
  Bytes table_, strings_, large_sections_;
};

}  // namespace ldproof
