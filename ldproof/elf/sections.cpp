#include "elf/sections.h"

#include <algorithm>
#include <unordered_set>

#include "elf/elf_file.h"

namespace ldproof {

std::vector<Section> read_sections(const ElfFile& file) {
  const ElfHeader& header = file.header();
  bool is64 = file.is64();
  size_t word = is64 ? 8 : 4, entry = is64 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
  if (!header.sections_at) return {};
  Bytes table = file.bytes().from(header.sections_at, "the section headers");
  // Counts that overflow the ELF header are kept in section 0.
  uint64_t count = header.section_count ? header.section_count : table.word(8 + 3 * word, is64);
  uint32_t names = header.section_names == SHN_XINDEX ? table.u32(8 + 4 * word) : header.section_names;
  if (header.section_size != entry || count > table.size() / entry || names >= count)
    table.fail("the section headers are damaged");

  std::vector<Section> sections;
  sections.reserve(count);
  for (size_t at = 0; at < count * entry; at += entry) {
    Section section{.type = table.u32(at + 4),
                    .flags = table.word(at + 8, is64),
                    .size = table.word(at + 8 + 3 * word, is64),
                    .link = table.u32(at + 8 + 4 * word),
                    .info = table.u32(at + 12 + 4 * word)};
    if (section.type != SHT_NOBITS && section.type != SHT_NULL)
      section.content = file.bytes().slice(table.word(at + 8 + 2 * word, is64), section.size, "a section");
    sections.push_back(section);
  }
  for (size_t i = 0; i < count && names; ++i)
    sections[i].name = sections[names].content.string(table.u32(i * entry));
  return sections;
}

StaticSymbols::StaticSymbols(const ElfFile& file) : file_(file), is64_(file.is64()) {
  const auto& sections = file.sections();
  for (const Section& section : sections) {
    if (section.type == SHT_SYMTAB_SHNDX) large_sections_ = section.content;
    if (section.type != SHT_SYMTAB || section.link >= sections.size()) continue;
    table_ = section.content;
    strings_ = sections[section.link].content;
  }
}

Symbol StaticSymbols::operator[](size_t index) const {
  Symbol symbol = read_symbol(table_, strings_, index, is64_);
  if (symbol.section == SHN_XINDEX) symbol.section = large_sections_.u32(4 * index);
  return symbol;
}

std::optional<Symbol> StaticSymbols::find(std::string_view name) const {
  // One pass over the strings, then a comparison of offsets: far quicker than visiting each symbol's name.
  std::string terminated = std::string(name) + '\0';
  std::vector<uint64_t> offsets;
  file_.mapping().scan(strings_.view(), terminated.size() - 1, [&](std::string_view piece) {
    for (size_t at = 0; (at = find_bytes(piece, terminated, at)) != piece.npos; ++at)
      offsets.push_back(piece.data() + at - strings_.view().data());
    return true;
  });
  size_t entry = is64_ ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
  for (size_t index = 0; index < count() && !offsets.empty(); ++index)
    if (std::binary_search(offsets.begin(), offsets.end(), table_.u32(index * entry)))
      if (Symbol symbol = (*this)[index]; symbol.defined() && symbol.type != STT_FILE) return symbol;
  return std::nullopt;
}

std::set<std::string> StaticSymbols::defined_among(const std::vector<std::string>& names) const {
  constexpr size_t kFewNames = 4;
  std::set<std::string> defined;
  if (names.size() <= kFewNames) {
    for (const std::string& name : names)
      if (find(name)) defined.insert(name);
    return defined;
  }
  std::unordered_set<std::string_view> wanted(names.begin(), names.end());
  for (size_t index = 0; index < count(); ++index)
    if (Symbol symbol = (*this)[index];
        symbol.defined() && symbol.type != STT_FILE && wanted.contains(symbol.name))
      defined.emplace(symbol.name);
  return defined;
}

}  // namespace ldproof
