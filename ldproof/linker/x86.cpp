#include "linker/x86.h"

#include <cstring>

namespace ldproof {
namespace {

// What follows each opcode in 64-bit mode (Intel's manual, volume 2, appendix A), sixteen to a row.
//   .  nothing   m  ModRM   b  one byte   w  two   e  three   d  four   z  two or four, by operand size
//   B  ModRM and b   Z  ModRM and z   v  z, or eight with REX.W   a  an address
//   t  ModRM, and for TEST an immediate   p  a prefix   x  invalid, or handled apart
constexpr std::string_view kOneByteOpcodes =
    "mmmmbzxxmmmmbzxx"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzpxmmmmbzpx"
    "mmmmbzpxmmmmbzpx"
    "pppppppppppppppp"
    "................"
    "xxxmppppzZbB...."
    "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm"
    "..........x....."
    "aaaa....bz......"
    "bbbbbbbbvvvvvvvv"
    "BBw.xxBZe.w..bx."
    "mmmmxxx.mmmmmmmm"
    "bbbbbbbbddxb...."
    "p.pp..tt......mm";
constexpr std::string_view kTwoByteOpcodes =
    "mmmmx.....x.xm.x"
    "mmmmmmmmmmmmmmmm"
    "mmmmxxxxmmmmmmmm"
    "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "BBBBmmm.xxxxmmmm"
    "dddddddddddddddd"
    "mmmmmmmmmmmmmmmm"
    "...mBmxx...mBmmm"
    "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm";
static_assert(kOneByteOpcodes.size() == 256 && kTwoByteOpcodes.size() == 256);

constexpr size_t kLongestInstruction = 15;

// With its SIB byte and displacement.
size_t modrm_length(const uint8_t* modrm) {
  int mode = modrm[0] >> 6, base = modrm[0] & 7;
  if (mode == 3) return 1;
  bool has_sib = base == 4;
  if (has_sib) base = modrm[1] & 7;
  return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

void set_flow(X86Instruction& instruction, int opcode, uint8_t modrm, const uint8_t* end) {
  int32_t last_four = 0;
  if (instruction.length > 4) std::memcpy(&last_four, end - 4, 4);
  bool is_short = opcode == 0xeb || (opcode & 0xfff0) == 0x70;
  if (is_short || opcode == 0xe8 || opcode == 0xe9 || (opcode & 0xfff0) == 0x180) {
    instruction.flow = opcode == 0xe8                     ? X86Instruction::kCall
                       : opcode == 0xe9 || opcode == 0xeb ? X86Instruction::kJump
                                                          : X86Instruction::kBranch;
    instruction.distance = is_short ? int64_t{end[-1] ^ 0x80} - 0x80 : last_four;
  } else if (int operation = modrm >> 3 & 7; opcode == 0xff && (operation == 2 || operation == 4)) {
    instruction.flow = operation == 2 ? X86Instruction::kCall : X86Instruction::kJump;
    instruction.through_memory = true;
    if ((modrm & 0xc7) == 5) instruction.distance = last_four;
  } else if (opcode == 0xc3 || opcode == 0xc2 || opcode == 0xcc || opcode == 0xf4 || opcode == 0x10b) {
    instruction.flow = X86Instruction::kStop;
  }
}

}  // namespace

std::optional<X86Instruction> decode_x86(std::string_view code) {
  // Room to read past a cut-off instruction, whose length is checked at the end.
  uint8_t bytes[3 * kLongestInstruction] = {};
  code.copy(reinterpret_cast<char*>(bytes), kLongestInstruction);
  size_t at = 0;
  bool is_16_bit = false, is_64_bit = false, has_short_address = false;
  for (; kOneByteOpcodes[bytes[at]] == 'p'; ++at) {
    is_16_bit |= bytes[at] == 0x66;
    has_short_address |= bytes[at] == 0x67;
    is_64_bit = (bytes[at] & 0xf8) == 0x48;
  }
  X86Instruction instruction;
  int opcode = bytes[at++], map = 0;
  if (opcode == 0xc5 || opcode == 0xc4 || opcode == 0x62) {
    instruction.has_vector_prefix = true;
    map = opcode == 0xc5 ? 1 : bytes[at] & 7;
    at += opcode == 0xc5 ? 1 : opcode == 0xc4 ? 2 : 3;
  } else if (opcode == 0x0f) {
    map = bytes[at] == 0x38 ? 2 : bytes[at] == 0x3a ? 3 : 1;
    at += map > 1;
  }
  if (map) opcode = bytes[at++];
  char form = map == 0 ? kOneByteOpcodes[opcode] : map == 1 ? kTwoByteOpcodes[opcode] : map == 3 ? 'B' : 'm';
  uint8_t modrm = bytes[at];
  size_t operand = is_16_bit && !is_64_bit ? 2 : 4;
  if (form == 'm' || form == 'B' || form == 'Z' || form == 't') at += modrm_length(bytes + at);
  switch (form) {
    case 'x': return std::nullopt;
    case 'b':
    case 'B': at += 1; break;
    case 'w': at += 2; break;
    case 'e': at += 3; break;
    case 'd': at += 4; break;
    case 'z':
    case 'Z': at += operand; break;
    case 'v': at += is_64_bit ? 8 : operand; break;
    case 'a': at += has_short_address ? 4 : 8; break;
    case 't': at += (modrm >> 3 & 7) > 1 ? 0 : opcode == 0xf6 ? 1 : operand; break;
    default: break;
  }
  if (at > code.size() || at > kLongestInstruction) return std::nullopt;
  instruction.length = at;
  if (!instruction.has_vector_prefix) set_flow(instruction, map << 8 | opcode, modrm, bytes + at);
  return instruction;
}

bool may_use_avx(std::string_view code) {
  while (!code.empty()) {
    std::optional<X86Instruction> instruction = decode_x86(code);
    if (!instruction || instruction->has_vector_prefix) return true;
    code.remove_prefix(instruction->length);
  }
  return false;
}

}  // namespace ldproof
