// Which extension of its instruction set an instruction belongs to.
#pragma once

#include <cstdint>
#include <string_view>

namespace ldproof {

struct InstructionKind {
  std::string_view extension;  // empty for the base set, and for what is not known here
  bool is_trap = false;        // it is there to raise SIGILL on every CPU
};

// Of the instruction that starts `code`. `machine` is EM_X86_64 or EM_AARCH64.
InstructionKind classify_instruction(uint16_t machine, std::string_view code);

}  // namespace ldproof
