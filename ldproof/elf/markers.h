// Text in a file's constant data.
#pragma once

#include "elf/elf_file.h"

namespace ldproof {

// Calls `visit` with up to 256 bytes that follow each occurrence of `marker`, until it returns true.
// Looks in the named section or, without section headers, in the segments that are not writable. Large
// sections are searched up to `limit` bytes only.
void find_marker(const ElfFile& file, std::string_view section, std::string_view marker,
                 const std::function<bool(std::string_view)>& visit, size_t limit = 16 << 20);

}  // namespace ldproof
