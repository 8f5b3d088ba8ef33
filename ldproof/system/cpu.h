// The CPU as an input of the library search.
#pragma once

#include <string>
#include <string_view>

#include "elf/header.h"

namespace ldproof {

struct Cpu {
  int level = 1;          // x86-64-v1 to v4
  std::string platform;   // $PLATFORM
  bool avx512_1 = false;  // the legacy subdirectories of that name
  bool atomics = false;
};

// This machine's CPU, less the features that glibc.cpu.hwcaps masks, as in "-AVX2,-SSE4_2". A baseline CPU
// stands in for another architecture.
Cpu describe_cpu(const Architecture& architecture, std::string_view masked_features);

}  // namespace ldproof
