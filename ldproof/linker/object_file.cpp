#include "linker/object_file.h"

#include "base/error.h"

namespace ldproof {

void ObjectFile::read(std::shared_ptr<const MappedFile> file, std::string_view content) {
  constexpr std::string_view kBitcode = "it holds LTO bitcode in place of machine code";
  if (is_llvm_bitcode(content)) {
    obstacle = kBitcode;
    return;
  }
  try {
    auto parsed = std::make_unique<const ElfFile>(std::move(file), content, name);
    if (parsed->sections().empty()) parsed->bytes().fail("its section headers are cut short or damaged");
    StaticSymbols symbols(*parsed);
    size_t first_global = 0;
    for (const Section& section : parsed->sections())
      if (section.type == SHT_SYMTAB) first_global = section.info;
    for (size_t index = first_global; index < symbols.count(); ++index) {
      globals.push_back(symbols[index]);
      if (globals.back().name == "__gnu_lto_slim") obstacle = kBitcode;
    }
    if (obstacle.empty()) elf = std::move(parsed);
  } catch (const Malformed& error) {
    obstacle = error.cause();
    is_damaged = true;
  }
  if (!elf) globals.clear();
}

bool ObjectFile::is_mergeable(const Symbol& symbol) const {
  const std::vector<Section>& sections = elf->sections();
  return symbol.defined() && symbol.section < sections.size() &&
         (sections[symbol.section].flags & SHF_GROUP ||
          sections[symbol.section].name.starts_with(".gnu.linkonce."));
}

bool ObjectFile::is_strong(const Symbol& symbol) const {
  return symbol.defined() && symbol.binding == STB_GLOBAL && symbol.section != SHN_COMMON &&
         !is_mergeable(symbol);
}

std::string_view ObjectFile::code_of(const Symbol& symbol) const {
  const std::vector<Section>& sections = elf->sections();
  if (symbol.section >= sections.size() || !sections[symbol.section].content.holds(symbol.value, symbol.size))
    return {};
  return sections[symbol.section].content.view().substr(symbol.value, symbol.size);
}

std::vector<SectionRelocation> ObjectFile::relocations_of(uint32_t section) const {
  for (const Section& table : elf->sections())
    if ((table.type == SHT_RELA || table.type == SHT_REL) && table.info == section)
      return read_section_relocations(*elf, table);
  return {};
}

std::vector<std::string_view> ObjectFile::referenced_names() const {
  StaticSymbols symbols(*elf);
  std::vector<bool> used(symbols.count());
  const std::vector<Section>& sections = elf->sections();
  for (const Section& table : sections) {
    if ((table.type != SHT_RELA && table.type != SHT_REL) || table.info >= sections.size() ||
        !(sections[table.info].flags & SHF_ALLOC) || sections[table.info].name == ".eh_frame")
      continue;
    for (const SectionRelocation& relocation : read_section_relocations(*elf, table))
      if (relocation.symbol < used.size()) used[relocation.symbol] = true;
  }
  std::vector<std::string_view> names;
  for (size_t index = 0; index < used.size(); ++index)
    if (used[index]) names.push_back(symbols[index].name);
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<SectionRelocation> read_section_relocations(const ElfFile& file, const Section& table) {
  bool is64 = file.is64(), has_addend = table.type == SHT_RELA;
  size_t word = is64 ? 8 : 4, entry = word * (has_addend ? 3 : 2);
  std::vector<SectionRelocation> relocations;
  relocations.reserve(table.content.size() / entry);
  for (size_t at = 0; table.content.holds(at, entry); at += entry) {
    uint64_t info = table.content.word(at + word, is64);
    SectionRelocation relocation{.offset = table.content.word(at, is64),
                                 .type = static_cast<uint32_t>(is64 ? info : info & 0xff),
                                 .symbol = static_cast<uint32_t>(info >> (is64 ? 32 : 8))};
    if (has_addend)
      relocation.addend = is64 ? static_cast<int64_t>(table.content.u64(at + 16))
                               : static_cast<int32_t>(table.content.u32(at + 8));
    relocations.push_back(relocation);
  }
  return relocations;
}

}  // namespace ldproof
