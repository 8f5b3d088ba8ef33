// Where things are in a virtualenv, a conda prefix or a system Python. Folders given here are real paths.
#pragma once

#include "system/system.h"

namespace ldproof {

// The site-packages (or pip --target) folder at or above a folder; empty if there is none.
std::string site_folder_of(const FileSystem& files, const std::string& folder);
// The virtualenv or conda prefix at or above a folder; empty if there is none.
std::string environment_prefix_of(const FileSystem& files, const std::string& folder);
Strings site_folders(const FileSystem& files, const std::string& prefix);
// The interpreter that the layout around a path points to, with its links kept; empty if there is none.
std::string interpreter_for(const FileSystem& files, const std::string& path);

// A file name as Python's importer reads it: _C.cpython-311-x86_64-linux-gnu.so is {"_C", "cpython-311-..."}.
struct ModuleName {
  std::string module;
  std::string tag;  // empty for a plain .so

  explicit ModuleName(std::string_view path);
  bool has_interpreter_tag() const {
    return tag.starts_with("cpython-") || tag.starts_with("pypy") || tag.starts_with("graalpy");
  }
};

inline bool is_python_api(std::string_view symbol) {
  return symbol.starts_with("Py") || symbol.starts_with("_Py");
}

// PREFIXNAME, or its Punycode form for a name outside ASCII, where PREFIX is "PyInit" or "PyModExport".
bool exports_entry_point(const ElfFile& file, std::string_view prefix, const std::string& module);
// Whether the file exports the function that importing it under its own name calls.
bool is_extension_module(const ElfFile& file, std::string_view path);

}  // namespace ldproof
