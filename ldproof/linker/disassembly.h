// Which x86 vector extension a piece of code needs, in the words of the toolchain's objdump.
#pragma once

#include "linker/driver.h"

namespace ldproof {

enum class VectorLevel : uint8_t { kBaseline, kAvx, kAvx2, kAvx512 };
std::string_view vector_level_name(VectorLevel level);

struct VectorUse {
  VectorLevel level = VectorLevel::kBaseline;
  std::string example;  // the first instruction of that level
  // A compiler that may use AVX gives every SSE instruction the VEX prefix, so this proves that it might not.
  bool has_plain_sse = false;
};

// One answer per piece, from one run of objdump. Throws InputError if none can be run.
std::vector<VectorUse> disassemble(const std::vector<std::string_view>& pieces, bool is64,
                                   const LinkLine& line);

}  // namespace ldproof
