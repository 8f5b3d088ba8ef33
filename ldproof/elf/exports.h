// What a shared library exports, by scope.
#pragma once

#include "base/text.h"
#include "elf/elf_file.h"

namespace ldproof {

struct Export {
  std::string symbol;
  std::string readable;
  std::string scope;  // the outermost namespace or class
};

// Sorted by scope and name, without the linker's own symbols.
std::vector<Export> read_exports(const ElfFile& library);
// Outermost first.
Strings enclosing_scopes(std::string_view mangled);
// Each scope with its number of symbols, the largest first.
std::vector<std::pair<std::string, size_t>> count_by_scope(const std::vector<Export>& exports);
std::string export_list_text(const std::vector<Export>& exports);

}  // namespace ldproof
