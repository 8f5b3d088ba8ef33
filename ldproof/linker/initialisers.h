// What a file's static initialisers do before main, as far as direct calls show it.
#pragma once

#include "linker/object_file.h"

namespace ldproof {

struct InitialiserReach {
  std::vector<std::string_view> outside_calls;  // functions that the file does not define
  // Static variables of inline functions, which is how a header-only registry is kept.
  std::vector<std::string_view> shared_statics;
  // Exported functions that the file itself never mentions: what it offers besides registering.
  size_t other_functions = 0;
};

// For x86-64 and AArch64; empty for other CPUs.
InitialiserReach initialiser_reach(const ObjectFile& object);
// For x86-64; empty for other CPUs.
InitialiserReach initialiser_reach(const ElfFile& library);

}  // namespace ldproof
