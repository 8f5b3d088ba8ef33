// Constants read out of machine code and data, without running anything. An unknown shape yields nothing.
#pragma once

#include <optional>
#include <vector>

#include "elf/elf_file.h"

namespace ldproof {

// What a function returns, if that is all it does.
std::optional<uint64_t> returned_constant(const ElfFile& file, const Symbol& function);
// The constants that a short function stores through its pointer arguments, in order.
std::vector<uint64_t> stored_constants(const ElfFile& file, const Symbol& function);
// Every 32-bit constant that a function may return or store. Most are noise, for the caller to sift.
std::vector<uint64_t> loose_constants(const ElfFile& file, const Symbol& function);
// The constant of each unnamed `if (!p) return error; *p = CONSTANT; return 0;` in the file.
std::vector<uint64_t> unnamed_getter_constants(const ElfFile& file);

// Calls `visit` with up to 256 bytes that follow each occurrence of `marker`, until it returns true.
// Looks in the named section or, without section headers, in the segments that are not writable. Large
// sections are searched up to `limit` bytes only.
void find_marker(const ElfFile& file, std::string_view section, std::string_view marker,
                 const std::function<bool(std::string_view)>& visit, size_t limit = 16 << 20);

}  // namespace ldproof
