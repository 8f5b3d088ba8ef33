// Reads and changes the tables of an object that the loader has mapped.
#pragma once

#include <link.h>

#include "observe/audit/freestanding.h"

namespace ldproof::audit {

// A mapped object's symbol table.
class LoadedSymbols {
 public:
  explicit LoadedSymbols(const link_map* map) : base_(map->l_addr) {
    for (const Elf64_Dyn* entry = map->l_ld; entry && entry->d_tag != DT_NULL; ++entry) {
      // The loader has made these absolute, unless the dynamic section is read-only.
      uintptr_t address = entry->d_un.d_ptr + (entry->d_un.d_ptr < base_ ? base_ : 0);
      if (entry->d_tag == DT_SYMTAB) symbols_ = reinterpret_cast<Elf64_Sym*>(address);
      if (entry->d_tag == DT_STRTAB) strings_ = reinterpret_cast<const char*>(address);
      if (entry->d_tag == DT_GNU_HASH) table_ = reinterpret_cast<const uint32_t*>(address);
      if (entry->d_tag == DT_VERSYM) versions_ = reinterpret_cast<const uint16_t*>(address);
    }
  }

  template <class Visit>
  void for_each_named(const char* name, Visit visit) const {
    if (!table_ || !table_[0]) return;
    const uint32_t* buckets = table_ + 4 + 2 * size_t{table_[2]};
    for (uint32_t index = buckets[hash(name) % table_[0]]; index; ++index) {
      if (symbols_[index].st_shndx != SHN_UNDEF && equal(strings_ + symbols_[index].st_name, name))
        visit(symbols_[index], !versions_ || !(versions_[index] & 0x8000));
      if (buckets[table_[0] + index - table_[1]] & 1) return;
    }
  }

  // Of the default version; 0 if there is none.
  uintptr_t address_of(const char* name) const {
    uintptr_t address = 0;
    for_each_named(name, [&](const Elf64_Sym& symbol, bool is_default) {
      if (is_default) address = base_ + symbol.st_value;
    });
    return address;
  }

 private:
  uintptr_t base_;
  Elf64_Sym* symbols_ = nullptr;
  const char* strings_ = nullptr;
  const uint32_t* table_ = nullptr;
  const uint16_t* versions_ = nullptr;
};

enum class Relocated : bool { kNo, kYes };

// Runs `change` with a range of one of glibc's libraries writable. A security policy may refuse that, and
// `change` then does not run.
template <class Change>
bool while_writable(const link_map* map, Relocated relocated, const void* first, const void* last,
                    const Change& change) {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(map->l_addr);
  const auto* segments = reinterpret_cast<const Elf64_Phdr*>(map->l_addr + header->e_phoff);
  auto from = reinterpret_cast<uintptr_t>(first), to = reinterpret_cast<uintptr_t>(last);
  int before = PROT_NONE;
  bool is_sealed = false;
  for (const Elf64_Phdr* segment = segments; segment != segments + header->e_phnum; ++segment) {
    uintptr_t start = map->l_addr + segment->p_vaddr, end = start + segment->p_memsz;
    if (segment->p_type == PT_LOAD && from >= start && to < end)
      before =
          PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    // glibc: elf/dl-reloc.c, _dl_protect_relro, which rounds both ends down.
    if (segment->p_type == PT_GNU_RELRO && from >= (start & -page_size) && to < (end & -page_size))
      is_sealed = relocated == Relocated::kYes;
  }
  if (is_sealed) before = PROT_READ;
  uintptr_t page = from & -page_size, size = (to & -page_size) + page_size - page;
  if (before == PROT_NONE || call(SYS_mprotect, page, size, before | PROT_WRITE) < 0) return false;
  change();
  call(SYS_mprotect, page, size, before);
  return true;
}

}  // namespace ldproof::audit
