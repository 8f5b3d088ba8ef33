// Constants read out of machine code and data, without running anything. An unknown shape yields nothing.
#pragma once

#include <optional>
#include <vector>

#include "elf/elf_file.h"
#include "elf/markers.h"

namespace ldproof {

// What a function returns, if that is all it does.
std::optional<uint64_t> returned_constant(const ElfFile& file, const Symbol& function);
// The constants that a short function stores through its pointer arguments, in order.
std::vector<uint64_t> stored_constants(const ElfFile& file, const Symbol& function);
// Every 32-bit constant that a function may return or store. Most are noise, for the caller to sift.
std::vector<uint64_t> loose_constants(const ElfFile& file, const Symbol& function);
// The constant of each unnamed `if (!p) return error; *p = CONSTANT; return 0;` in the file.
std::vector<uint64_t> unnamed_getter_constants(const ElfFile& file);

}  // namespace ldproof
