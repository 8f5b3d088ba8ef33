// The loader judges a file twice: by its header while it searches (Searcher::examine), and by its
// segments once it has chosen it.
#pragma once

#include "system/system.h"

namespace ldproof {

// Why a sound file is not mapped.
enum class MappingBar : uint8_t { kNone, kNoexecMount, kMisaligned, kExecutableStack };

struct Refusal {
  const char* reason = nullptr;  // in the loader's words; null if the file maps
  MappingBar bar = MappingBar::kNone;
};

Refusal judge_mapping(const System& system, const LoaderProfile& profile, const std::string& path,
                      bool by_dlopen);

bool wants_executable_stack(const ElfFile& file);

}  // namespace ldproof
