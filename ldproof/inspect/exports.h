// What a shared library exports, and whether that is what its author meant.
#pragma once

#include "report/report.h"
#include "system/system.h"

namespace ldproof {

struct Export {
  std::string symbol;
  std::string readable;
  std::string scope;  // the outermost namespace or class
};

// Sorted by scope and name, without the linker's own symbols. Throws InputError for anything but a library.
std::vector<Export> read_exports(const System& system, const std::string& library);

// Each scope with its number of symbols, the largest first.
std::vector<std::pair<std::string, size_t>> count_by_scope(const std::vector<Export>& exports);

// Notes on what is seldom exported on purpose.
std::vector<Finding> find_leaked_internals(const std::string& library, const std::vector<Export>& exports);

// A list has one symbol, readable name or `*` pattern per line, and `#` comments.
std::vector<Finding> compare_with_export_list(const std::string& library, const std::vector<Export>& exports,
                                              const std::string& list_path);
std::string export_list_text(const std::vector<Export>& exports);

}  // namespace ldproof
