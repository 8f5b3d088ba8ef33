// Opens an object's or a library's DWARF with libdw.
//
// libdw does not apply an object's relocations, and libdwfl, which does, brings dlopen and a network client.
// The few kinds that debug sections use are applied here, to a copy.
#pragma once

#include <elfutils/libdw.h>

#include "elf/elf_file.h"

namespace ldproof {

class DwarfFile {
 public:
  // Throws Malformed.
  explicit DwarfFile(const ElfFile& file);

  Dwarf* get() const { return dwarf_.get(); }

 private:
  void relocate(const ElfFile& file);

  std::string copy_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_{nullptr, dwarf_end};
};

}  // namespace ldproof
