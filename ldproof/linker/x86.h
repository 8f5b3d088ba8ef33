// Finds where x86-64 instructions end and where they jump. What an instruction needs from the CPU is left
// to objdump; this only spares it the functions that cannot hold a vector extension.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ldproof {

struct X86Instruction {
  enum Flow : uint8_t { kNext, kCall, kJump, kBranch, kStop };

  size_t length = 0;
  Flow flow = kNext;
  bool has_vector_prefix = false;   // VEX or EVEX
  bool through_memory = false;      // `distance` leads to a pointer to the target
  std::optional<int64_t> distance;  // from the instruction's end, for a call or jump that states one
};

// The instruction that starts the code; nullopt for bytes that this does not know.
std::optional<X86Instruction> decode_x86(std::string_view code);

// False only if every instruction is known and none has a VEX or EVEX prefix.
bool may_use_avx(std::string_view code);

}  // namespace ldproof
