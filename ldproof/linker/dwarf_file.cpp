#include "linker/dwarf_file.h"

#include "linker/object_file.h"

namespace ldproof {
namespace {

// Of the relocation that stores an offset into another debug section. Addresses are never read.
std::optional<uint32_t> offset_relocation(uint16_t machine) {
  constexpr std::pair<uint16_t, uint32_t> kTypes[] = {{EM_X86_64, R_X86_64_32},      {EM_386, R_386_32},
                                                      {EM_AARCH64, R_AARCH64_ABS32}, {EM_ARM, R_ARM_ABS32},
                                                      {EM_PPC64, R_PPC64_ADDR32},    {EM_RISCV, R_RISCV_32}};
  for (auto [known, type] : kTypes)
    if (known == machine) return type;
  return std::nullopt;
}

bool is_compressed(const Section& section) { return section.flags & SHF_COMPRESSED; }

}  // namespace

DwarfFile::DwarfFile(const ElfFile& file) {
  [[maybe_unused]] static const unsigned kVersion = elf_version(EV_CURRENT);
  const std::vector<Section>& sections = file.sections();
  std::string_view image = file.bytes().view();
  bool is_object = file.header().type == ET_REL;
  // Relocating and unpacking both write to the image.
  if (is_object || std::any_of(sections.begin(), sections.end(), is_compressed)) image = copy_ = image;
  elf_.reset(elf_memory(const_cast<char*>(image.data()), image.size()));
  if (!elf_) file.bytes().fail(elf_errmsg(-1));
  if (is_object) relocate(file);
  dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
  if (!dwarf_) file.bytes().fail(std::string("its debug information cannot be read: ") + dwarf_errmsg(-1));
}

void DwarfFile::relocate(const ElfFile& file) {
  std::optional<uint32_t> wanted = offset_relocation(file.architecture().machine);
  if (!wanted || file.architecture().big_endian != (std::endian::native == std::endian::big))
    file.bytes().fail("ldproof does not read the debug information of " +
                      architecture_name(file.architecture()) + " objects");
  const std::vector<Section>& sections = file.sections();
  StaticSymbols symbols(file);
  for (const Section& table : sections) {
    if ((table.type != SHT_RELA && table.type != SHT_REL) || table.info >= sections.size()) continue;
    const Section& target = sections[table.info];
    if (!any_glob_matches(".debug_info .debug_line .debug_str_offsets", target.name)) continue;
    Elf_Scn* section = elf_getscn(elf_.get(), table.info);
    Elf_Data* data =
        is_compressed(target) && elf_compress(section, 0, 0) < 0 ? nullptr : elf_getdata(section, nullptr);
    if (!data || !data->d_buf)
      file.bytes().fail(std::string("its debug information cannot be unpacked: ") + elf_errmsg(-1));
    for (const SectionRelocation& relocation : read_section_relocations(file, table)) {
      if (relocation.type != wanted || data->d_size < 4 || relocation.offset > data->d_size - 4) continue;
      char* place = static_cast<char*>(data->d_buf) + relocation.offset;
      uint32_t value = 0;
      std::memcpy(&value, place, sizeof value);
      value = symbols[relocation.symbol].value + relocation.addend.value_or(value);
      std::memcpy(place, &value, sizeof value);
    }
  }
}

}  // namespace ldproof
