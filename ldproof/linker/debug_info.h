// The definitions that one file's DWARF records, in a form that is the same for every compiler and
// optimisation level.
#pragma once

#include <map>
#include <unordered_map>

#include "base/text.h"
#include "elf/elf_file.h"

namespace ldproof {

struct SourcePlace {
  std::string file;
  int line = 0;

  bool operator==(const SourcePlace&) const = default;
  std::string text() const { return file + ":" + std::to_string(line); }
};

struct TypeDefinition {
  uint64_t size = 0;
  Strings parts;  // "`level` (4-byte integer) at offset 8", in order
  // Virtual functions by slot. A compiler may leave out those that a unit does not use.
  std::map<uint64_t, std::string> virtuals;
  Strings embedded, pointed_to;  // the named types that it holds, and those that it leads to
  SourcePlace place;
};

// A function or variable with external linkage.
struct EntityDefinition {
  std::string name;  // as the source spells it
  SourcePlace place;
  int column = 0;
  Strings types;  // the named types in its signature
};

struct DebugInfo {
  std::map<std::string, TypeDefinition> types;                 // C++ only, by qualified name
  std::unordered_map<std::string, EntityDefinition> entities;  // by symbol
  Strings machine_flags;  // the -m options, if the compiler recorded them
  bool is_split = false;  // the definitions are in a .dwo file
};

inline bool has_debug_info(const ElfFile& file) { return file.section(".debug_info"); }

// Leaves out what the standard library and the compiler own, and what is private to one unit.
// Throws Malformed.
DebugInfo read_debug_info(const ElfFile& file);

}  // namespace ldproof
